#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/layer_norm.glsl"

INPUT(2, dy)
INPUT(3, scale)
INPUT(4, means)
OUTPUT(5, dx)

void compute(uint i) {
  uint row = i;
  const uint column = take(row, columns);
  vec4 g = dy_lanes(i);
  if (scale_given) g *= scale_lanes(column);
  set_dx_lanes(i, (g - means(2 * row) - normalized(row, i) * means(2 * row + 1)) * inverse_deviation(row));
}

#include "common/map.glsl"
