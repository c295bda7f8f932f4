#version 450
#extension GL_GOOGLE_include_directive : require

// One step of a recurrent cell, backward. An absent gradient is zero.

#include "common/kernel.glsl"

INPUT(0, saved)
INPUT(1, dy)
INPUT(2, dh)
INPUT(3, dcarry)
OUTPUT(4, gates)
OUTPUT(5, new_dcarry)
#include "common/recurrent.glsl"

void compute(uint i) {
  float kept[5];
  [[unroll]] for (uint k = 0; k < 5; ++k) kept[k] = saved(among(i, 5, k));
  const float of_output = (dh_given ? dh(i) : 0) + (dy_given ? dy(i) : 0);
  const float of_carry = dcarry_given ? dcarry(i) : 0;
  Slopes slopes;
  if (is_lstm) slopes = lstm_slopes(kept, of_output, of_carry);
  if (!is_lstm) slopes = gru_slopes(kept, of_output, of_carry);
  set_new_dcarry(i, slopes.carry);
  [[unroll]] for (uint gate = 0; gate < 4; ++gate) set_gates(among(i, 4, gate), slopes.gates[gate]);
}

#include "common/map.glsl"
