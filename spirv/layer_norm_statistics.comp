#version 450
#extension GL_GOOGLE_include_directive : require

// For each row, the two parts of the mean, and the inverse deviation.

#include "common/kernel.glsl"
#include "common/moments.glsl"

INPUT(0, x)
OUTPUT(1, statistics)
uint columns = uint_parameter();
bool center = bool_parameter();
float epsilon = float_parameter();

uint first;
void enter(uint row) { first = row * columns; }

State term(uint i) {
  const float value = x(first + i);
  return center ? State(1, value, 0, 0) : State(1, 0, 0, add_squares(0, 0, value, 1));
}

void finish(uint row, State total) {
  set_statistics(3 * row, total.average);
  set_statistics(3 * row + 1, total.rest);
  set_statistics(3 * row + 2, inverse_deviation_of(total, epsilon));
}

#include "common/fold.glsl"
