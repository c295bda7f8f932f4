// Ends a shader that multiplies a batch of implicit matrices: y[m, n] = activate(bias[n] + sum over k of a[m, k] b[k, n]).
// See vk/kernels/gemm.hpp. The includer declares the inputs a and b, may use constants 0 to 3, and defines
//
//   void enter_batch(uint batch)
//   ivec4 a_outer(uint m), a_depth(uint k)                   whatever it wants to know about a row and a step
//   bool a_locate(ivec4 outer, ivec4 depth, out uint at)     where that element is; false for a zero
//
// and the same for b, with n. Built as NAME_dots it folds each element of y on its own, and else it works in tiles.
// Where batches differ in depth or are not matrices in y, it also defines IRREGULAR_BATCHES and, for the tiles,
//
//   uint used_depth()                                        from which step on the batch has only zeros
//   bool y_locate(uint part, uint m, out uint at)            where that row starts, in that part's y; false for none

INPUT(2, bias)
OUTPUT(3, y)
#include "epilogue.glsl"
Divisor batches = divisor_parameter();
// Whether y is [m, batch, n], as the groups of a convolution are, rather than [batch, m, n].
bool interleaved = bool_parameter();

#ifdef VARIANT_dots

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
  return in_a && in_b ? a(a_index) * b(b_index) : T(0);
}

void finish(uint i, T total) { set_y(i, activate(bias_given ? total + bias(bias_index) : total)); }

#include "sum.glsl"

#else
#include "gemm_tiles.glsl"
#endif
