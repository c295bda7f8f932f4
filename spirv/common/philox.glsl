// The stream of reel/generator.hpp. It takes the next four parameters.

uvec2 key = uvec2(uint_parameter(), uint_parameter());
uvec2 draw = uvec2(uint_parameter(), uint_parameter());

// The block whose number has these low and high words.
uvec4 philox(uvec2 block) {
  uvec4 words = uvec4(block, draw);
  [[unroll]] for (uint turn = 0; turn < 10; ++turn) {
    uvec2 upper, lower;
    umulExtended(uvec2(0xD2511F53u, 0xCD9E8D57u), words.xz, upper, lower);
    const uvec2 mixed = upper.yx ^ words.yw ^ (key + turn * uvec2(0x9E3779B9u, 0xBB67AE85u));
    words = uvec4(mixed.x, lower.y, mixed.y, lower.x);
  }
  return words;
}

// Block `block + retry * kernels::retry_stride`.
uvec4 philox(uint block, uint retry) { return philox(uvec2(block, retry << 16)); }

vec4 units(uvec4 words) { return vec4(words >> 8) * power_of_two(-24); }

vec2 box_muller(vec2 u) { return sqrt(abs(2 * real_log(1 - u.x))) * sin_cos(2 * pi * u.y).yx; }
