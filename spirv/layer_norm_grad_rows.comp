#version 450
#extension GL_GOOGLE_include_directive : require

// For each row, the means of g and of g z, where g = dy scale and z is the normalized x.

#include "common/kernel.glsl"
#include "common/layer_norm.glsl"

INPUT(2, dy)
INPUT(3, scale)
OUTPUT(4, means)

#define State vec2
State nothing() { return State(0); }
State combine(State a, State b) { return a + b; }

uint own_row;
void enter(uint row) { own_row = row; }

State term(uint column) {
  const uint i = own_row * columns.value + column;
  return dy(i) * (scale_given ? scale(column) : 1.0) * State(1, normalized(own_row, i).x);
}

void finish(uint row, State total) {
  set_means(2 * row, center ? total.x / float(columns.value) : 0.0);
  set_means(2 * row + 1, total.y / float(columns.value));
}

#include "common/fold.glsl"
