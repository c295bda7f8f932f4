#version 450
#extension GL_GOOGLE_include_directive : require

// The gradient of the input of batch normalization in training.

#include "common/kernel.glsl"

INPUT(0, dy)
INPUT(1, x)
INPUT(2, mean)
INPUT(3, inverse_deviation)
INPUT(4, scale)
INPUT(5, dscale)
INPUT(6, doffset)
INPUT(7, rest)
OUTPUT(8, dx)
Divisor channels = divisor_parameter();
float per_sample = float_parameter();

void compute(uint i) {
  uint row = i;
  const uint c = take(row, channels);
  precise vec4 r = inverse_deviation_lanes(c);
  precise vec4 z = (x_lanes(i) - mean_lanes(c) - rest_lanes(c)) * r;
  precise vec4 result = r * (dy_lanes(i) - (doffset_lanes(c) + z * dscale_lanes(c)) * per_sample);
  if (scale_given) result *= scale_lanes(c);
  set_dx_lanes(i, result);
}

#include "common/map.glsl"
