#version 450
#extension GL_GOOGLE_include_directive : require

// The gradients of the scale and the offset of batch normalization in training.

#include "common/kernel.glsl"

INPUT(0, dy)
INPUT(1, x)
INPUT(2, mean)
INPUT(3, rest)
INPUT(4, inverse_deviation)
OUTPUT(5, dscale)
OUTPUT(6, doffset)
uint channels = uint_parameter();

#define State vec2
State nothing() { return State(0); }
State combine(State a, State b) { return a + b; }

uint channel;
float centre;

void enter(uint row) {
  channel = row;
  centre = mean(row);
}

State term(uint i) { return dy(i * channels + channel) * State(x(i * channels + channel) - centre, 1); }

void finish(uint row, State total) {
  set_dscale(row, (total.x - rest(row) * total.y) * inverse_deviation(row));
  set_doffset(row, total.y);
}

#include "common/fold.glsl"
