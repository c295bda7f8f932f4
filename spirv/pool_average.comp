#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/divide.glsl"

INPUT(0, x)
OUTPUT(1, y)
#include "common/pool.glsl"

void enter(uint i) { visit(i, out_size); }

float term(uint i) {
  const ivec3 where = tap_position(i);
  return inside(where, in_size) ? x(element_at(where, in_size)) : 0.0;
}

void finish(uint i, float total) { set_y(i, divide(total, real_taps(position))); }

#include "common/sum.glsl"
