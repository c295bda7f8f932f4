#version 450
#extension GL_GOOGLE_include_directive : require

// A thread drops or scales the four elements of one block of Philox4x32-10.

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
OUTPUT(1, y)
#include "common/philox.glsl"
uint first_block = uint_parameter();
uint size = uint_parameter();
uint threshold = uint_parameter();
float factor = float_parameter();

void main() {
  const uint i = 4 * thread;
  if (i >= size) return;
  const uvec4 tops = philox(first_block + thread, 0) >> 8;
  const uint count = size - i;
  set_y_four(i, count, mix(vec4(0), x_four(i, count) * factor, greaterThanEqual(tops, uvec4(threshold))));
}
