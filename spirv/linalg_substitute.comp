#version 450
#extension GL_GOOGLE_include_directive : require
// Solves small systems, with a thread for each column of each: for one triangle of a, or with `order`, for the LU
// factors of linalg_factor.comp.

#include "common/kernel.glsl"
#include "common/divide.glsl"
#include "common/indices.glsl"

INPUT(0, a)
INPUT(1, order)
INPUT(2, b)
ACCUMULATED_OUTPUT(3, x)
Divisor columns = divisor_parameter();
uint matrices = uint_parameter();
uint n = uint_parameter();
bool upper = bool_parameter();
bool unit_diagonal = bool_parameter();
bool reports = bool_parameter();

uint matrix;
uint column;

uint place(uint i) { return (matrix * n + i) * columns.value + column; }
float factor(uint i, uint j) { return a(order_given ? (i * n + j) * matrices + matrix : (matrix * n + i) * n + j); }

// Gives whether every pivot was a number other than 0.
bool substitute(bool upward, bool unit) {
  bool regular = true;
  for (uint done = 0; done < n; ++done) {
    const uint i = upward ? n - 1 - done : done;
    const uint first = upward ? i + 1 : 0;
    float rest = x_four(place(i), 1).x;
    for (uint k = first; k < first + done; ++k) rest -= factor(i, k) * x_four(place(k), 1).x;
    const float pivot = unit ? 1.0 : factor(i, i);
    regular = regular && pivot != 0 && !is_nan(pivot);
    set_x(place(i), unit ? rest : divide(rest, pivot));
  }
  return regular;
}

void compute(uint index) {
  matrix = index;
  column = take(matrix, columns);
  for (uint i = 0; i < n; ++i) set_x(place(i), b(place(order_given ? uint(order(i * matrices + matrix)) : i)));
  if (order_given) substitute(false, true);
  if (substitute(upper, unit_diagonal)) return;
  for (uint i = 0; i < n; ++i) set_x(place(i), NAN);
  if (reports) report_matrix(matrix);
}

#include "common/map.glsl"
