#version 450
#extension GL_GOOGLE_include_directive : require

// Every row of optimizer.def.

#include "common/kernel.glsl"

INPUT(0, weight)
INPUT(1, gradient)
INPUT(2, old_a)
INPUT(3, old_b)
INPUT(4, old_c)
OUTPUT(5, new_weight)
OUTPUT(6, new_a)
OUTPUT(7, new_b)
OUTPUT(8, new_c)
vec4 rate = vec4(float_parameter());
vec4 l2 = vec4(float_parameter());
vec4 decay = vec4(float_parameter());
vec4 beta1 = vec4(float_parameter());
vec4 rest1 = vec4(float_parameter());
vec4 beta2 = vec4(float_parameter());
vec4 rest2 = vec4(float_parameter());
vec4 scale = vec4(float_parameter());
vec4 epsilon = vec4(float_parameter());
CONSTANT(0, uint, formula);
CONSTANT(1, uint, slots);

// A moment that decays would stick at the least denormals, on which a software driver is slow. The CPU flushes them too.
vec4 flushed(vec4 x) { return mix(x, vec4(0), equal(floatBitsToUint(x) & 0x7f800000u, uvec4(0))); }

void main() {
  // Every thread reaches the barrier, which Metal makes one of the whole group. Those beyond the end store nothing.
  const bool real = thread * lanes < element_count;
  const uint i = real ? thread * lanes : 0;
  const vec4 w = weight_lanes(i);
  precise vec4 g = fma(l2, w, gradient_lanes(i));
  precise vec4 a = vec4(0), b = vec4(0), c = vec4(0), d = vec4(0);
  if (slots > 0) a = old_a_lanes(i);
  if (slots > 1) b = old_b_lanes(i);
  if (slots > 2) c = old_c_lanes(i);
  uint row = 0;
#define REEL_STEP(Type, name, slot_count, statements) if (formula == row++) { statements; }
#include "reel/kernels/optimizer.def"
  precise vec4 result = fma(-rate, d, decay * w);
  // Any output may lie on any input, which the compiler does not know: no load may move below a store.
  groupMemoryBarrier();
  if (!real) return;
  set_new_weight_lanes(i, result);
  if (slots > 0) set_new_a_lanes(i, flushed(a));
  if (slots > 1) set_new_b_lanes(i, flushed(b));
  if (slots > 2) set_new_c_lanes(i, flushed(c));
}
