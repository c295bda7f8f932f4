#version 450
#extension GL_GOOGLE_include_directive : require

// Sum, max, min and product over some axes of any view.

#include "common/kernel.glsl"
#include "common/walk.glsl"

INPUT(0, x)
OUTPUT(1, y)
float divisor = float_parameter();
CONSTANT(0, uint, operation);
WALK(1, kept, 2);
WALK(2, reduced, 1);

const uint summing = 0, greatest = 1, multiplying = 3;

#define State T

State nothing() {
  if (operation == summing) return T(0);
  if (operation == multiplying) return T(1);
#ifdef VARIANT_int
  return operation == greatest ? int(0x80000000u) : 0x7fffffff;
#else
  return operation == greatest ? -INFINITY : INFINITY;
#endif
}

State combine(State a, State b) {
  if (operation == summing) return a + b;
  if (operation == multiplying) return a * b;
  return is_nan(b) || (!is_nan(a) && (operation == greatest ? b > a : b < a)) ? b : a;
}

uint first;
void enter(uint row) { first = locate(kept, row, 0); }
State term(uint i) { return x(first + locate(reduced, i, 0)); }
void finish(uint row, State total) { set_y(locate(kept, row, 1), divisor == 1 ? total : T(total / divisor)); }

#include "common/fold.glsl"
