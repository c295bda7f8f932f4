#version 450
#extension GL_GOOGLE_include_directive : require

// The gradients of the scale and the offset of batch normalization in training.

#include "common/kernel.glsl"

INPUT(0, dy)
INPUT(1, x)
INPUT(2, mean)
INPUT(3, variance)
OUTPUT(4, dscale)
OUTPUT(5, doffset)
uint channels = uint_parameter();
float epsilon = float_parameter();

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
  set_dscale(row, total.x / sqrt(variance(row) + epsilon));
  set_doffset(row, total.y);
}

#include "common/fold.glsl"
