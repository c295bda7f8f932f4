#version 450
#extension GL_GOOGLE_include_directive : require

// Each word of the updates goes to its row of y, if its update is the last for that row.

#include "common/kernel.glsl"
#include "common/indices.glsl"

RAW_INPUT(0, updates)
INDEX_INPUT(1, indices)
INT_INPUT(2, writers)
INT_OUTPUT(3, y)
Divisor row_words = divisor_parameter();
uint rows = uint_parameter();

void compute(uint i) {
  uint update = i;
  const uint column = take(update, row_words);
  uint row;
  if (indices(update, rows, false, row) && writers(row) == rows + update)
    set_y(row * row_words.value + column, int(updates(4 * i, 4).x));
}

#include "common/map.glsl"
