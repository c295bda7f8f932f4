#version 450
#extension GL_GOOGLE_include_directive : require

// Integers without bias: see kernels::RandomUniformInt.

#include "common/kernel.glsl"
#include "common/math.glsl"

INT_OUTPUT(0, y)
#include "common/philox.glsl"
uint low = uint_parameter();
uint choices = uint_parameter();  // 0 stands for 2^32.
uint surplus = uint_parameter();

void compute(uint i) {
  for (uint retry = 0;; ++retry) {
    const uvec4 words = philox(i, retry);
    for (uint k = 0; k < 4; ++k) {
      uint whole, fraction;
      umulExtended(words[k], choices, whole, fraction);
      if (fraction < surplus) continue;
      set_y(i, int(low + (choices == 0 ? words[k] : whole)));
      return;
    }
  }
}

#include "common/map.glsl"
