#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/indices.glsl"

INPUT(0, x)
INDEX_INPUT(1, argmax)
OUTPUT(2, y)
Divisor channels = divisor_parameter();
Divisor out_pixels = divisor_parameter();
uint in_pixels = uint_parameter();

void compute(uint i) {
  uint pixel = i;
  const uint channel = take(pixel, channels);
  uint chosen;
  const bool valid = argmax(i, in_pixels, false, chosen);
  set_y(i, valid ? x((quotient(pixel, out_pixels) * in_pixels + chosen) * channels.value + channel) : 0.0);
}

#include "common/map.glsl"
