#version 450
#extension GL_GOOGLE_include_directive : require

// One step of a recurrent cell.

#include "common/kernel.glsl"

INPUT(0, x)
INPUT(1, w)
INPUT(2, carry)
OUTPUT(3, h)
OUTPUT(4, new_carry)
OUTPUT(5, saved)
#include "common/recurrent.glsl"
bool saves = bool_parameter();

void compute(uint i) {
  const uint gates = is_lstm ? 4 : 3;
  float from_x[4] = {0, 0, 0, 0}, from_h[4] = {0, 0, 0, 0};
  [[unroll]] for (uint gate = 0; gate < gates; ++gate) {
    from_x[gate] = x(among(i, gates, gate));
    from_h[gate] = w(among(i, gates, gate));
  }
  Step next;
  if (is_lstm) next = lstm_step(from_x, from_h, carry(i));
  if (!is_lstm) next = gru_step(from_x, from_h, carry(i));
  set_h(i, next.h);
  set_new_carry(i, next.carry);
  if (!saves) return;
  [[unroll]] for (uint k = 0; k < 5; ++k) set_saved(among(i, 5, k), next.saved[k]);
}

#include "common/map.glsl"
