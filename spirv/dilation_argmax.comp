#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/best.glsl"

INPUT(0, x)
INPUT(1, offsets)
INT_OUTPUT(2, positions)
INT_OUTPUT(3, weights)
#include "common/pool.glsl"

void enter(uint i) { visit(i, out_size); }

State term(uint tap) {
  const ivec3 where = tap_position(tap);
  if (!inside(where, in_size)) return nothing();
  return State(x(element_at(where, in_size)) + offsets(tap * channels.value + channel), tap);
}

void finish(uint i, State best) {
  set_positions(i, int(pixel(0, tap_position(best.index), in_size)));
  set_weights(i, int(best.index * channels.value + channel));
}

#include "common/fold.glsl"
