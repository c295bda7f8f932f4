// The product of gemm.glsl as one fold for each element of y.

Divisor rows = divisor_parameter();
Divisor columns = divisor_parameter();

ivec4 a_row, b_column;
uint bias_index;

void enter(uint i) {
  const uint n = take(i, columns);
  const uint middle = interleaved ? take(i, batches) : take(i, rows);
  enter_batch(interleaved ? middle : i);
  a_row = a_outer(interleaved ? i : middle);
  b_column = b_outer(n);
  bias_index = interleaved ? middle * columns.value + n : n;
}

T term(uint k) {
  uint a_index, b_index;
  const bool in_a = a_locate(a_row, a_depth(k), a_index);
  const bool in_b = b_locate(b_column, b_depth(k), b_index);
  const T product = a(in_a ? a_index : 0) * b(in_b ? b_index : 0);
  return in_a && in_b ? product : T(0);
}

void finish(uint i, T total) {
  set_y(i, apply_epilogue(T4(bias_given ? total + bias(bias_index) : total), bias_index, i).x);
}

#include "sum.glsl"
