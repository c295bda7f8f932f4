#version 450
#extension GL_GOOGLE_include_directive : require

// A pixel of weight zero is not read, so an infinity spreads no further than it must.

#include "common/kernel.glsl"
#include "common/resize.glsl"

INPUT(0, x)
OUTPUT(1, y)
Divisor channels = divisor_parameter();
Divisor height = divisor_parameter();
Divisor width = divisor_parameter();
uint in_height = uint_parameter();
uint in_width = uint_parameter();
Ratio source_row = ratio_parameter();
Ratio source_column = ratio_parameter();

vec4 blend(vec4 a, vec4 b, float share) {
  precise vec4 result = a * (1 - share) + b * share;
  return result;
}

vec4 along_row(uint at, float share) {
  return share == 0 ? x_lanes(at) : blend(x_lanes(at), x_lanes(at + channels.value), share);
}

void compute(uint i) {
  uint image = i;
  const uint channel = take(image, channels);
  const Between column = sample_at(source_column, take(image, width), in_width);
  const Between row = sample_at(source_row, take(image, height), in_height);
  const uint at = ((image * in_height + row.pixel) * in_width + column.pixel) * channels.value + channel;
  vec4 result = along_row(at, column.fraction);
  if (row.fraction != 0) result = blend(result, along_row(at + in_width * channels.value, column.fraction), row.fraction);
  set_y_lanes(i, result);
}

#include "common/map.glsl"
