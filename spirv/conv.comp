#version 450
#extension GL_GOOGLE_include_directive : require

// A convolution as a product for each group: patches [pixel, tap and channel] times the filter. Its filter's gradient
// is the transposed patches times dy, which has the filter's form: [depth, channels of all groups].

#include "common/kernel.glsl"

INPUT(0, a)
INPUT(1, b)
#include "common/window.glsl"
uint groups = uint_parameter();
Divisor group_inputs = divisor_parameter();
Divisor group_outputs = divisor_parameter();
CONSTANT(1, bool, transposed);

uint own_group;
void enter_batch(uint batch) { own_group = batch; }

// A pixel and a tap each give a position and an index into x, and an element of a patch lies at their sum.
ivec4 of_pixel(uint i) {
  const ivec3 start = corner(take(i, out_size));
  return ivec4(start, (pixel(i, start, in_size) * groups + own_group) * group_inputs.value);
}

ivec4 of_tap(uint i) {
  const uint channel = take(i, group_inputs);
  const ivec3 reach = take(i, taps) * values(dilation);
  return ivec4(reach, pixel(0, reach, in_size) * groups * group_inputs.value + channel);
}

ivec4 a_outer(uint m) { return transposed ? of_tap(m) : of_pixel(m); }
ivec4 a_depth(uint k) { return transposed ? of_pixel(k) : of_tap(k); }

bool a_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return inside(outer.xyz + depth.xyz, in_size);
}

ivec4 b_outer(uint n) { return ivec4(own_group * group_outputs.value + n); }
ivec4 b_depth(uint k) { return ivec4(k * groups * group_outputs.value); }

bool b_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return true;
}

#include "common/gemm.glsl"
