#version 450
#extension GL_GOOGLE_include_directive : require

// The mean and variance of each channel in one pass, by the pairwise update of Chan, Golub and LeVeque.

#include "kernel.glsl"

INPUT(0, x)
OUTPUT(1, mean)
OUTPUT(2, variance)
uint channels = uint_parameter();

struct State {
  float count;
  float average;
  float squares;
};

State nothing() { return State(0, 0, 0); }

State combine(State a, State b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const float count = a.count + b.count;
  const float gap = b.average - a.average;
  const float shift = gap * (b.count / count);
  return State(count, a.average + shift, a.squares + b.squares + gap * shift * a.count);
}

uint channel;
void enter(uint row) { channel = row; }
State term(uint i) { return State(1, x(i * channels + channel), 0); }

void finish(uint row, State total) {
  set_mean(row, total.average);
  set_variance(row, total.squares / total.count);
}

#include "fold.glsl"
