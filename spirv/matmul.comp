#version 450
#extension GL_GOOGLE_include_directive : require

// Stacks of matrices of any layout.

#include "common/kernel.glsl"
#include "common/walk.glsl"

INPUT(0, a)
INPUT(1, b)
// Along the outer axis and along the depth.
uvec2 a_strides = uvec2(uint_parameter(), uint_parameter());
uvec2 b_strides = uvec2(uint_parameter(), uint_parameter());
WALK(0, stack, 2);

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
