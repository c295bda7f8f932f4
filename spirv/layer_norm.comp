#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/layer_norm.glsl"

INPUT(2, scale)
INPUT(3, offset)
OUTPUT(4, y)

void compute(uint i) {
  uint row = i;
  const uint column = take(row, columns);
  vec4 result = normalized(row, i);
  if (scale_given) result *= scale_lanes(column);
  if (offset_given) result += offset_lanes(column);
  set_y_lanes(i, result);
}

#include "common/map.glsl"
