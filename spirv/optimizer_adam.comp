#version 450
#extension GL_GOOGLE_include_directive : require

#include "kernel.glsl"

INPUT(0, weight)
INPUT(1, m)
INPUT(2, v)
INPUT(3, gradient)
OUTPUT(4, new_weight)
OUTPUT(5, new_m)
OUTPUT(6, new_v)
float step_size = float_parameter();
// Each beta and its complement, which is rounded on its own.
vec2 beta1 = vec2(float_parameter(), float_parameter());
vec2 beta2 = vec2(float_parameter(), float_parameter());
float v_scale = float_parameter();
float epsilon = float_parameter();
float l2 = float_parameter();
float decay = float_parameter();

void compute(uint i) {
  const vec4 w = weight_lanes(i);
  precise vec4 g = gradient_lanes(i) + l2 * w;
  precise vec4 first = beta1.x * m_lanes(i) + beta1.y * g;
  precise vec4 second = beta2.x * v_lanes(i) + beta2.y * g * g;
  precise vec4 result = decay * w - step_size * first / (sqrt(second) * v_scale + epsilon);
  // Any output may lie on any input, which the compiler does not know: no load may move below a store.
  groupMemoryBarrier();
  set_new_weight_lanes(i, result);
  set_new_m_lanes(i, first);
  set_new_v_lanes(i, second);
}

#include "map.glsl"
