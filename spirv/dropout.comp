#version 450
#extension GL_GOOGLE_include_directive : require

// A thread drops or scales the four elements of one block of Philox4x32-10.

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
OUTPUT(1, y)
#include "common/philox.glsl"
uint size = uint_parameter();
uint threshold = uint_parameter();
float factor = float_parameter();

void compute(uint block) {
  const uvec4 tops = philox(block, 0) >> 8;
  [[unroll]] for (uint k = 0; k < 4; ++k) {
    if (4 * block + k < size) set_y(4 * block + k, tops[k] >= threshold ? x(4 * block + k) * factor : 0);
  }
}

#include "common/map.glsl"
