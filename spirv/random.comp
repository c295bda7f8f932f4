#version 450
#extension GL_GOOGLE_include_directive : require

// Uniform or normal floats. A thread turns one block of Philox4x32-10 into four of them.

#include "kernel.glsl"
#include "math.glsl"

OUTPUT(0, y)
uint size = uint_parameter();
uvec2 key = uvec2(uint_parameter(), uint_parameter());
uvec2 draw = uvec2(uint_parameter(), uint_parameter());
float shift = float_parameter();
float scale = float_parameter();
float high = float_parameter();
CONSTANT(0, bool, normal);

uvec4 philox(uint block) {
  uvec4 words = uvec4(block, 0, draw);
  [[unroll]] for (uint turn = 0; turn < 10; ++turn) {
    uvec2 upper, lower;
    umulExtended(uvec2(0xD2511F53u, 0xCD9E8D57u), words.xz, upper, lower);
    const uvec2 mixed = upper.yx ^ words.yw ^ (key + turn * uvec2(0x9E3779B9u, 0xBB67AE85u));
    words = uvec4(mixed.x, lower.y, mixed.y, lower.x);
  }
  return words;
}

vec2 box_muller(vec2 u) { return sqrt(abs(2 * real_log(1 - u.x))) * sin_cos(2 * pi * u.y).yx; }

void compute(uint block) {
  const vec4 u = vec4(philox(block) >> 8) * power_of_two(-24);
  precise vec4 result = shift + scale * (normal ? vec4(box_muller(u.xy), box_muller(u.zw)) : u);
  [[unroll]] for (uint k = 0; k < 4; ++k) {
    if (4 * block + k < size) set_y(4 * block + k, !normal && result[k] >= high ? shift : result[k]);
  }
}

#include "map.glsl"
