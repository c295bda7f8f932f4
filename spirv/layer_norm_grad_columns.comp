#version 450
#extension GL_GOOGLE_include_directive : require

// The gradients of the scale and the offset of layer normalization.

#include "common/kernel.glsl"
#include "common/layer_norm.glsl"

OUTPUT(3, dscale)
OUTPUT(4, doffset)
uint columns = uint_parameter();

#define State vec2
State nothing() { return State(0); }
State combine(State a, State b) { return a + b; }

uint own_column;
void enter(uint column) { own_column = column; }

State term(uint row) {
  const uint i = row * columns + own_column;
  return dy(i) * State(normalized(row, vec4(x(i))).x, 1);
}

void finish(uint column, State total) {
  set_dscale(column, total.x);
  set_doffset(column, total.y);
}

#include "common/fold.glsl"
