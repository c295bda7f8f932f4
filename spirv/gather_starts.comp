#version 450
#extension GL_GOOGLE_include_directive : require

// Where each key from 0 to the number of slices starts in each row of sorted keys.

#include "common/kernel.glsl"

INT_INPUT(0, keys)
INT_OUTPUT(1, starts)
uint count = uint_parameter();
Divisor bounds = divisor_parameter();

#include "common/search.glsl"

void compute(uint i) {
  uint row = i;
  const uint key = take(row, bounds);
  set_starts(i, int(count_below(row * count, count, int(key))));
}

#include "common/map.glsl"
