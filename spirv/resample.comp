#version 450
#extension GL_GOOGLE_include_directive : require

// x [outer, in_length, inner] times a matrix in compressed rows, along its middle axis. Term i is entry i of a row.

#include "common/kernel.glsl"

INPUT(0, x)
INT_INPUT(1, starts)
INT_INPUT(2, columns)
INPUT(3, weights)
OUTPUT(4, y)
Divisor inner = divisor_parameter();
Divisor rows = divisor_parameter();
uint in_length = uint_parameter();

uint line_start;
uint first_entry;
uint row_entries;

void enter(uint i) {
  const uint within = take(i, inner);
  const uint row = take(i, rows);
  line_start = i * in_length * inner.value + within;
  first_entry = starts(row);
  row_entries = starts(row + 1) - first_entry;
}

T term(uint i) {
  if (i >= row_entries) return T(0);
  return weights(first_entry + i) * x(line_start + columns(first_entry + i) * inner.value);
}

void finish(uint i, T total) { set_y(i, total); }

#include "common/sum.glsl"
