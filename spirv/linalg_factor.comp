#version 450
#extension GL_GOOGLE_include_directive : require
// Factors small matrices, with a thread for each: by Cholesky's method, or into LU with partial pivoting. The LU
// factors are [n, n, matrices], so that neighbouring threads touch neighbouring elements.

#include "common/kernel.glsl"
#include "common/divide.glsl"
#include "common/indices.glsl"

INPUT(0, a)
ACCUMULATED_OUTPUT(1, factors)
// For LU, [n, matrices]: the row of a that each row of the factors comes from.
ACCUMULATED_OUTPUT(2, order)
uint n = uint_parameter();
bool reports = bool_parameter();
CONSTANT(0, bool, cholesky);

uint matrix;

uint place(uint i, uint j) { return cholesky ? (matrix * n + i) * n + j : (i * n + j) * element_count + matrix; }
float given(uint i, uint j) { return a((matrix * n + i) * n + j); }
float factor(uint i, uint j) { return factors_four(place(i, j), 1).x; }

void factor_cholesky() {
  bool definite = true;
  for (uint i = 0; i < n; ++i) {
    for (uint j = 0; j <= i; ++j) {
      float rest = 0.5 * given(i, j) + 0.5 * given(j, i);
      for (uint k = 0; k < j; ++k) rest -= factor(i, k) * factor(j, k);
      if (i == j) definite = definite && rest > 0 && !is_nan(rest);
      set_factors(place(j, i), 0.0);
      set_factors(place(i, j), i == j ? sqrt(rest) : divide(rest, factor(j, j)));
    }
  }
  if (definite) return;
  for (uint i = 0; i < n * n; ++i) set_factors(place(0, i), NAN);
  if (reports) report_matrix(matrix);
}

void factor_lu() {
  for (uint i = 0; i < n; ++i) {
    set_order(i * element_count + matrix, float(i));
    for (uint j = 0; j < n; ++j) set_factors(place(i, j), given(i, j));
  }
  for (uint k = 0; k < n; ++k) {
    uint best = k;
    for (uint i = k + 1; i < n; ++i) best = abs(factor(i, k)) > abs(factor(best, k)) ? i : best;
    const float row = order_four(best * element_count + matrix, 1).x;
    set_order(best * element_count + matrix, order_four(k * element_count + matrix, 1).x);
    set_order(k * element_count + matrix, row);
    for (uint j = 0; j < n; ++j) {
      const float value = factor(best, j);
      set_factors(place(best, j), factor(k, j));
      set_factors(place(k, j), value);
    }
    const float pivot = factor(k, k);
    for (uint i = k + 1; i < n && pivot != 0; ++i) {
      const float multiple = divide(factor(i, k), pivot);
      set_factors(place(i, k), multiple);
      for (uint j = k + 1; j < n; ++j) set_factors(place(i, j), factor(i, j) - multiple * factor(k, j));
    }
  }
}

void compute(uint i) {
  matrix = i;
  if (cholesky) {
    factor_cholesky();
  } else {
    factor_lu();
  }
}

#include "common/map.glsl"
