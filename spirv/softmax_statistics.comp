#version 450
#extension GL_GOOGLE_include_directive : require

// For each row, the greatest element m and the sum of exp(x - m), in one pass.

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
OUTPUT(1, statistics)
uint columns = uint_parameter();

#define State vec2

State nothing() { return State(-INFINITY, 0); }

State combine(State a, State b) {
  const State high = a.x < b.x ? b : a;
  const State low = a.x < b.x ? a : b;
  return State(high.x, high.y + low.y * (low.x == high.x ? 1.0 : real_exp(low.x - high.x)));
}

uint first;
void enter(uint row) { first = row * columns; }
State term(uint i) { return State(x(first + i), 1); }

void finish(uint row, State total) {
  set_statistics(2 * row, total.x);
  set_statistics(2 * row + 1, is_inf(total.x) ? NAN : total.y);
}

#include "common/fold.glsl"
