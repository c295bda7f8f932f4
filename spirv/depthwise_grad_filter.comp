#version 450
#extension GL_GOOGLE_include_directive : require

// The filter's gradient in a convolution with a group for each channel: for each tap and four channels, a sum over
// the pixels of dy. It takes four also when it is not packed, so that the sums have the same tree either way. It is
// packed only with a multiplier of 1.

#include "common/kernel.glsl"

INPUT(0, x)
INPUT(1, dy)
OUTPUT(2, dfilter)
#include "common/window.glsl"
uint out_channels = uint_parameter();
Divisor quads = divisor_parameter();
Divisor multiplier = divisor_parameter();

#define State vec4
State nothing() { return State(0); }

State combine(State a, State b) {
  precise State sum = a + b;
  return sum;
}

uint in_channels = quotient(out_channels, multiplier);
uvec4 ins;
uvec4 outs;
ivec3 reach;

void enter(uint row) {
  // Lanes beyond the last channel repeat it.
  outs = min(4 * take(row, quads) + uvec4(0, 1, 2, 3), out_channels - 1);
  [[unroll]] for (int k = 0; k < 4; ++k) ins[k] = quotient(outs[k], multiplier);
  reach = take(row, taps) * values(dilation);
}

State term(uint i) {
  uint image = i;
  const ivec3 where = corner(take(image, out_size)) + reach;
  if (!inside(where, in_size)) return nothing();
  const uvec4 a = pixel(image, where, in_size) * in_channels + ins;
  const uvec4 b = i * out_channels + outs;
  if (lanes == 4) return x4(a.x) * dy4(b.x);
  return vec4(x(a.x), x(a.y), x(a.z), x(a.w)) * vec4(dy(b.x), dy(b.y), dy(b.z), dy(b.w));
}

void finish(uint row, State total) {
  const uint channel = 4 * take(row, quads);
  [[unroll]] for (uint k = 0; k < 4; ++k) {
    if (channel + k < out_channels) set_dfilter(row * out_channels + channel + k, total[k]);
  }
}

#include "common/fold.glsl"
