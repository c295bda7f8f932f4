#version 450
#extension GL_GOOGLE_include_directive : require

// The transposed convolution as a product for each group: for each input pixel, the element of dy that each tap and
// output channel ties it to, times the filter [tap and output channel, input channel].

#include "kernel.glsl"

INPUT(0, a)
INPUT(1, b)
#include "window.glsl"
uint groups = uint_parameter();
Divisor group_inputs = divisor_parameter();
Divisor group_outputs = divisor_parameter();
CONSTANT(1, bool, strided);

uint out_channels = groups * group_outputs.value;
uint first_channel;
void enter_batch(uint batch) { first_channel = batch * group_outputs.value; }

// Without strides the index into dy is linear in the position, and is summed beforehand.
int index_of(uint image, ivec3 position, uint channel) {
  return int(pixel(image, strided ? ivec3(0) : position, out_size) * out_channels + channel);
}

ivec4 a_outer(uint m) {
  const ivec3 position = take(m, in_size) + before;
  return ivec4(position, index_of(m, position, first_channel));
}

ivec4 a_depth(uint k) {
  const uint channel = take(k, group_outputs);
  const ivec3 back = -take(k, taps) * values(dilation);
  return ivec4(back, index_of(0, back, channel));
}

bool a_locate(ivec4 outer, ivec4 depth, out uint at) {
  const ivec3 start = outer.xyz + depth.xyz;
  at = outer.w + depth.w;
  if (!strided) return inside(start, out_size);
  const ivec3 position = quotient(max(start, 0), stride);
  at += pixel(0, position, out_size) * out_channels;
  return inside(position, out_size) && position * values(stride) == start;
}

ivec4 b_outer(uint n) { return ivec4(n * out_channels + first_channel); }

ivec4 b_depth(uint k) {
  const uint channel = take(k, group_outputs);
  return ivec4(k * group_inputs.value * out_channels + channel);
}

bool b_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return true;
}

#include "gemm.glsl"
