#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/best.glsl"

INPUT(0, x)
OUTPUT(1, y)
INT_OUTPUT(2, argmax)
#include "common/pool.glsl"

void enter(uint i) { visit(i, out_size); }

State term(uint i) {
  const ivec3 where = tap_position(i);
  if (!inside(where, in_size)) return nothing();
  return State(x(element_at(where, in_size)), pixel(0, where, in_size));
}

void finish(uint i, State best) {
  set_y(i, best.value);
  set_argmax(i, int(best.index));
}

#include "common/fold.glsl"
