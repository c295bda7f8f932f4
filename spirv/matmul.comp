#version 450
#extension GL_GOOGLE_include_directive : require

// Stacks of matrices of any layout.

#include "common/kernel.glsl"
#include "common/walk.glsl"

INPUT(0, a)
TYPED_INPUT(1, uint, uvec4, b_bits)
// Along the outer axis and along the depth.
uvec2 a_strides = uvec2(uint_parameter(), uint_parameter());
uvec2 b_strides = uvec2(uint_parameter(), uint_parameter());
WALK(0, stack, 2);
// How b is stored: as a is, or in 16 bits, which are widened as they are read.
CONSTANT(1, bool, b_is_float16);
CONSTANT(2, bool, b_is_bfloat16);

#ifdef VARIANT_int
T b(uint i) { return T(b_bits(i)); }
T4 b4(uint i) { return T4(b_bits4(i)); }
#else
const bool b_is_narrow = uint(b_is_float16) + uint(b_is_bfloat16) > 0;

// The word that holds element i, and its neighbour.
vec2 b_pair(uint i) {
  const uint pair = b_bits_data[(b_bits_at / 2 + i) / 2];
  return b_is_float16 ? unpackHalf2x16(pair) : uintBitsToFloat(uvec2(pair << 16, pair & 0xffff0000u));
}

float b(uint i) {
  if (!b_is_narrow) return uintBitsToFloat(b_bits(i));
  const vec2 pair = b_pair(i);
  return (b_bits_at / 2 + i) % 2 == 0 ? pair.x : pair.y;
}

vec4 b4(uint i) {
  if (!b_is_narrow) return uintBitsToFloat(b_bits4(i));
  return vec4(b_pair(i), b_pair(i + 2));
}
#endif

uint a_first, b_first;

void enter_batch(uint batch) {
  a_first = locate(stack, batch, 0);
  b_first = locate(stack, batch, 1);
}

ivec4 a_outer(uint m) { return ivec4(a_first + m * a_strides.x); }
ivec4 a_depth(uint k) { return ivec4(k * a_strides.y); }
ivec4 b_outer(uint n) { return ivec4(b_first + n * b_strides.x); }
ivec4 b_depth(uint k) { return ivec4(k * b_strides.y); }

bool a_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return true;
}
#define b_locate a_locate

#include "common/gemm.glsl"
