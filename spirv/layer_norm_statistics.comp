#version 450
#extension GL_GOOGLE_include_directive : require

// For each row, the mean less the first element, so that a large mean costs no digits, and the inverse deviation.

#include "common/kernel.glsl"
#include "common/moments.glsl"

INPUT(0, x)
OUTPUT(1, statistics)
uint columns = uint_parameter();
bool center = bool_parameter();
float epsilon = float_parameter();

uint first;
float pivot;

void enter(uint row) {
  first = row * columns;
  pivot = x(first);
}

State term(uint i) {
  const float value = x(first + i);
  return State(1, center ? value - pivot : 0.0, center ? 0.0 : value * value);
}

void finish(uint row, State total) {
  set_statistics(2 * row, total.average);
  set_statistics(2 * row + 1, 1 / sqrt(total.squares / float(columns) + epsilon));
}

#include "common/fold.glsl"
