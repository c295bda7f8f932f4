// `activate`: a kernels::Epilogue, from `epilogue_of`.

// Numbered as Activation::Kind is.
CONSTANT(16, uint, activation);
float activation_alpha = float_parameter();

#ifdef VARIANT_int
#define activate(x) (x)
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

vec4 activate(vec4 x) {
  [[unroll]] for (uint lane = 0; lane < lanes; ++lane) x[lane] = activate(x[lane]);
  return x;
}

#endif
