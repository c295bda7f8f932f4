#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
INPUT(1, statistics)
OUTPUT(2, y)
Divisor columns = divisor_parameter();
CONSTANT(0, bool, logarithm);

void compute(uint i) {
  const uint row = quotient(i, columns);
  const float total = statistics(2 * row + 1);
  precise vec4 s = x_lanes(i) - statistics(2 * row);
  precise vec4 result = logarithm ? s - real_log(total) : vec4(real_exp(s.x), real_exp(s.y), real_exp(s.z), real_exp(s.w)) / total;
  set_y_lanes(i, result);
}

#include "common/map.glsl"
