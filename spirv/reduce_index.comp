#version 450
#extension GL_GOOGLE_include_directive : require

// Argmax and argmin along one axis of any view.

#include "common/kernel.glsl"
#include "common/walk.glsl"
#include "common/best.glsl"

INPUT(0, x)
INT_OUTPUT(1, y)
uint axis_stride = uint_parameter();
bool least = bool_parameter();
WALK(0, kept, 2);

// Reverses the order. Negating the lowest int would not.
float reversed(float value) { return -value; }
int reversed(int value) { return ~value; }

uint first;
void enter(uint row) { first = locate(kept, row, 0); }

State term(uint i) {
  const T value = x(first + i * axis_stride);
  return State(least ? reversed(value) : value, i);
}

void finish(uint row, State best) { set_y(row, int(best.index)); }

#include "common/fold.glsl"
