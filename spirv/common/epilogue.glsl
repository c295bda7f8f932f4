// What follows the sums of a product and its bias: activate(sum scale + shift + residual). See vk/kernels/epilogue.hpp.

// One for each column, but the residual, which lies as the result does.
INPUT(4, column_scale)
INPUT(5, column_shift)
INPUT(6, residual)
// A bit for each of those three that is given.
CONSTANT(21, uint, epilogue_terms);
// Numbered as Activation::Kind is.
CONSTANT(16, uint, activation);
float activation_alpha = float_parameter();

#ifdef VARIANT_int
#define apply_epilogue(x, column, place) (x)
#else

#include "rows.glsl"

float activate(float x) {
  if (activation == 1) return row_Relu(x, 0, 0, 0);
  if (activation == 2) return row_Relu6(x, 0, 0, 0);
  if (activation == 3) return row_Prelu(x, activation_alpha, 0, 0);
  if (activation == 5) return row_Elu(x, 0, 0, 0);
  if (activation == 7) return row_Sigmoid(x, 0, 0, 0);
  if (activation == 8) return row_Tanh(x, 0, 0, 0);
  return x;
}

// For the `lanes` sums that belong at `place` in the result.
vec4 apply_epilogue(vec4 sums, uint column, uint place) {
  precise vec4 x = sums;
  if ((epilogue_terms & 1) != 0) x *= column_scale_lanes(column);
  if ((epilogue_terms & 2) != 0) x += column_shift_lanes(column);
  if ((epilogue_terms & 4) != 0) x += residual_lanes(place);
  [[unroll]] for (uint lane = 0; lane < lanes; ++lane) x[lane] = activate(x[lane]);
  return x;
}

#endif
