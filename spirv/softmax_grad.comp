#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, dy)
INPUT(1, y)
INPUT(2, sums)
OUTPUT(3, dx)
Divisor columns = divisor_parameter();
CONSTANT(0, bool, logarithm);

void compute(uint i) {
  const float total = sums(quotient(i, columns));
  const vec4 p = y_lanes(i);
  precise vec4 result = logarithm ? dy_lanes(i) - vec4(real_exp(p.x), real_exp(p.y), real_exp(p.z), real_exp(p.w)) * total
                                  : p * (dy_lanes(i) - total);
  set_dx_lanes(i, result);
}

#include "common/map.glsl"
