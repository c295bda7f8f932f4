#version 450
#extension GL_GOOGLE_include_directive : require

// The mean and variance of each channel.

#include "common/kernel.glsl"
#include "common/moments.glsl"

INPUT(0, x)
OUTPUT(1, mean)
OUTPUT(2, variance)
OUTPUT(3, rest)
OUTPUT(4, inverse_deviation)
uint channels = uint_parameter();
float epsilon = float_parameter();

uint channel;
void enter(uint row) { channel = row; }
State term(uint i) { return State(1, x(i * channels + channel), 0, 0); }

void finish(uint row, State total) {
  set_mean(row, total.average);
  set_variance(row, variance_of(total));
  set_rest(row, total.rest);
  set_inverse_deviation(row, inverse_deviation_of(total, epsilon));
}

#include "common/fold.glsl"
