#version 450
#extension GL_GOOGLE_include_directive : require

// The gradient of either pool. Each input element sums over the windows that span it, counting back from the last.

#include "common/kernel.glsl"

INPUT(0, dy)
INT_INPUT(1, argmax)
OUTPUT(2, dx)
#include "common/pool.glsl"
Extent spanning = extent_parameter();
CONSTANT(1, bool, average);

ivec3 last;

void enter(uint i) {
  visit(i, in_size);
  last = min(quotient(position + before, stride), values(out_size) - 1);
}

float term(uint i) {
  const ivec3 where = last - take(i, spanning);
  if (!inside(where, out_size)) return 0;
  const uint at = element_at(where, out_size);
  if (!average) return argmax(at) == pixel(0, position, in_size) ? dy(at) : 0.0;
  const ivec3 reach = position - corner(where);
  const ivec3 tap = quotient(reach, dilation);
  return inside(tap, taps) && tap * values(dilation) == reach ? dy(at) / real_taps(where) : 0.0;
}

void finish(uint i, float total) { set_dx(i, total); }

#include "common/sum.glsl"
