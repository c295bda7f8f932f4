#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/resize.glsl"

RAW_INPUT(0, x)
Divisor channels = divisor_parameter();
Divisor height = divisor_parameter();
Divisor width = divisor_parameter();
uint in_height = uint_parameter();
uint in_width = uint_parameter();
Ratio source_row = ratio_parameter();
Ratio source_column = ratio_parameter();

uvec4 element(uint i) {
  const uint channel = take(i, channels);
  const uint column = apply(source_column, take(i, width));
  const uint row = apply(source_row, take(i, height));
  return x((((i * in_height + row) * in_width + column) * channels.value + channel) * stored_bytes, lanes * stored_bytes);
}

#include "common/store.glsl"
