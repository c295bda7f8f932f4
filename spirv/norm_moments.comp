#version 450
#extension GL_GOOGLE_include_directive : require

// The mean and variance of each channel.

#include "common/kernel.glsl"
#include "common/moments.glsl"

INPUT(0, x)
OUTPUT(1, mean)
OUTPUT(2, variance)
uint channels = uint_parameter();

uint channel;
void enter(uint row) { channel = row; }
State term(uint i) { return State(1, x(i * channels + channel), 0); }

void finish(uint row, State total) {
  set_mean(row, total.average);
  set_variance(row, total.squares / total.count);
}

#include "common/fold.glsl"
