#version 450
#extension GL_GOOGLE_include_directive : require

// Sum, max, min and product over some axes of any view.

#include "common/kernel.glsl"
#include "common/divide.glsl"
#include "common/exponent.glsl"
#include "common/walk.glsl"

RAW_INPUT(0, x)
OUTPUT(1, y)
float divisor = float_parameter();
CONSTANT(0, uint, operation);
WALK(1, kept, 2);
WALK(2, reduced, 1);
// Whether x holds bools, which are counted.
CONSTANT(3, bool, counting);

const uint summing = 0, greatest = 1, multiplying = 3;

// Partial results can leave the range of floats though the whole does not. So a sum is also made of its terms
// times 2^-shrinking, and a product is `value` times 2^exponent.
const int shrinking = 40;
struct State {
  T value;
  float shrunk;
  int exponent;
};
#define EACH_MEMBER(f, s) State(f(s.value), f(s.shrunk), f(s.exponent))

State nothing() {
  if (operation == summing) return State(T(0), 0, 0);
  if (operation == multiplying) return State(T(1), 0, 0);
#ifdef VARIANT_int
  return State(operation == greatest ? int(0x80000000u) : 0x7fffffff, 0, 0);
#else
  return State(operation == greatest ? -INFINITY : INFINITY, 0, 0);
#endif
}

State combine(State a, State b) {
  if (operation == summing) return State(a.value + b.value, a.shrunk + b.shrunk, 0);
  if (operation == multiplying) {
    int exponent = a.exponent + b.exponent;
    const T value = split_exponent(a.value * b.value, exponent);
    return State(value, 0, clamp(exponent, -0x3fff0000, 0x3fff0000));
  }
  const bool wins = is_nan(b.value) || (!is_nan(a.value) && (operation == greatest ? b.value > a.value : b.value < a.value));
  return State(wins ? b.value : a.value, 0, 0);
}

uint first;
void enter(uint row) { first = locate(kept, row, 0); }

State term(uint i) {
  const uint bytes = counting ? 1 : 4;
  const uint bits = x((first + locate(reduced, i, 0)) * bytes, bytes).x;
#ifdef VARIANT_int
  return State(int(bits), 0, 0);
#else
  State state = State(uintBitsToFloat(bits), 0, 0);
  precise float shrunk = state.value * join_exponent(1.0, -shrinking);
  if (operation == summing) state.shrunk = shrunk;
  if (operation == multiplying) state.value = split_exponent(state.value, state.exponent);
  return state;
#endif
}

void finish(uint row, State total) {
  if (operation == summing && (is_inf(total.value) || is_nan(total.value))) total = State(T(total.shrunk), 0, shrinking);
  const T quotient = divisor == 1 ? total.value : divide(total.value, divisor);
  set_y(locate(kept, row, 1), join_exponent(quotient, total.exponent));
}

#include "common/fold.glsl"
