// The cells of cells.def, for a shader that gives a thread one unit of one row. It takes constant 0.

#include "rows.glsl"

#define sigmoid(x) row_Sigmoid(x, 0, 0, 0)
#include "reel/kernels/cells.def"

CONSTANT(0, bool, is_lstm);
Divisor units = divisor_parameter();

// Where part `part` of element i lies, in rows of `parts` times the units.
uint among(uint i, uint parts, uint part) {
  const uint unit = take(i, units);
  return (i * parts + part) * units.value + unit;
}
