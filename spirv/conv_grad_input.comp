#version 450
#extension GL_GOOGLE_include_directive : require

// The transposed convolution as a product for each group: for each input pixel, the element of dy that each tap and
// output channel ties it to, times the filter [tap and output channel, input channel].
//
// With strides, only some taps reach a pixel, and which ones depends on its phase: its position modulo the stride. The
// pixels of one phase are then a product of their own, without strides and with those taps alone. The window that is
// passed is that product's, and a batch is a phase and a group.

#include "common/kernel.glsl"

INPUT(0, a)
INPUT(1, b)
#include "common/window.glsl"
Divisor groups = divisor_parameter();
Divisor group_inputs = divisor_parameter();
Divisor group_outputs = divisor_parameter();
CONSTANT(1, bool, strided);

Extent strided_parameter(Extent otherwise) {
  if (strided) otherwise = extent_parameter();
  return otherwise;
}

Extent whole_size = strided_parameter(in_size);
Extent whole_taps = strided_parameter(taps);
Extent whole_dilation = strided_parameter(dilation);
Extent phases = strided_parameter(stride);
Extent tap_step = strided_parameter(stride);
uint images = uint_parameter();

uint out_channels = groups.value * group_outputs.value;
uint own_group;
ivec3 own_phase = ivec3(0);
// The phase's first tap, how many it has, and the position in dy that the first ties its first pixel to.
ivec3 first_tap = ivec3(0);
ivec3 own_taps = values(taps);
ivec3 shift = before;

void enter_phase(ivec3 phase) {
  own_phase = phase;
  const ivec3 span = (values(whole_taps) - 1) * values(whole_dilation);
  shift = quotient(phase + before, stride);
  ivec3 reach = phase + before - shift * values(stride);
  [[unroll]] for (int axis = volumetric ? 0 : 1; axis < 3; ++axis) {
    for (; reach[axis] <= span[axis] && reach[axis] % values(whole_dilation)[axis] != 0; --shift[axis]) {
      reach[axis] += values(stride)[axis];
    }
  }
  first_tap = quotient(reach, whole_dilation);
  own_taps = mix(quotient(max(values(whole_taps) - 1 - first_tap, 0), tap_step) + 1, ivec3(0), greaterThan(reach, span));
}

void enter_batch(uint batch) {
  own_group = take(batch, groups);
#ifndef VARIANT_dots
  if (strided) enter_phase(take(batch, phases));
#endif
}

// The index into dy is linear in the position, and is summed beforehand.
ivec4 with_index(uint image, ivec3 position, uint channel) {
  return ivec4(position, pixel(image, position, out_size) * out_channels + channel);
}

ivec4 a_outer(uint m) {
#ifdef VARIANT_dots
  // A thread has one pixel, so the rows are those of dx, and it enters that pixel's phase.
  const ivec3 whole = take(m, whole_size);
  const ivec3 position = strided ? quotient(whole, stride) : whole;
  if (strided) enter_phase(whole - position * values(stride));
#else
  const ivec3 position = take(m, in_size);
#endif
  return with_index(m, position + shift, own_group * group_outputs.value);
}

bool has(ivec3 tap) { return !strided || all(lessThan(tap, own_taps)); }

ivec4 a_depth(uint k) {
  const uint channel = take(k, group_outputs);
  const ivec3 tap = take(k, taps);
  const ivec4 back = with_index(0, -tap * values(dilation), channel);
  // A tap that the phase lacks lies far outside.
  return has(tap) ? back : ivec4(0, 0, 0x80000000, 0);
}

bool a_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return inside(outer.xyz + depth.xyz, out_size);
}

ivec4 b_outer(uint n) { return ivec4(n * out_channels + own_group * group_outputs.value); }

ivec4 b_depth(uint k) {
  const uint channel = take(k, group_outputs);
  ivec3 tap = ivec3(0);
  if (strided) {
    tap = take(k, taps);
    k = pixel(0, first_tap + tap * values(tap_step), whole_taps);
  }
  return ivec4(has(tap), 0, 0, k * group_inputs.value * out_channels + channel);
}

bool b_locate(ivec4 outer, ivec4 depth, out uint at) {
  at = outer.w + depth.w;
  return depth.x != 0;
}

#define IRREGULAR_BATCHES

uint used_depth() { return all(greaterThan(own_taps, ivec3(0))) ? (pixel(0, own_taps - 1, taps) + 1) * group_outputs.value : 0; }

bool y_locate(uint part, uint m, out uint at) {
  bool real = true;
  if (strided) {
    const ivec3 position = take(m, in_size) * values(stride) + own_phase;
    m = pixel(m, position, whole_size);
    real = inside(position, whole_size);
  }
  at = ((pixel(part * images, ivec3(0), whole_size) + m) * groups.value + own_group) * group_inputs.value;
  return real;
}

#include "common/gemm.glsl"
