#version 450
#extension GL_GOOGLE_include_directive : require

// Uniform or normal floats. A thread turns one block of Philox4x32-10 into four of them.

#include "common/kernel.glsl"
#include "common/math.glsl"

OUTPUT(0, y)
#include "common/philox.glsl"
uint first_block = uint_parameter();
uint size = uint_parameter();
float shift = float_parameter();
float scale = float_parameter();
float high = float_parameter();
CONSTANT(0, bool, normal);

void compute(uint block) {
  const vec4 u = units(philox(first_block + block, 0));
  precise vec4 result = shift + scale * (normal ? vec4(box_muller(u.xy), box_muller(u.zw)) : u);
  [[unroll]] for (uint k = 0; k < 4; ++k) {
    if (4 * block + k < size) set_y(4 * block + k, !normal && result[k] >= high ? shift : result[k]);
  }
}

#include "common/map.glsl"
