#version 450
#extension GL_GOOGLE_include_directive : require

// The gamma distribution: see kernels::RandomGamma.

#include "common/kernel.glsl"
#include "common/math.glsl"

OUTPUT(0, y)
#include "common/philox.glsl"
float d = float_parameter();
float spread = float_parameter();  // 1 / sqrt(9 d).
float scale = float_parameter();   // d / beta.
float power = float_parameter();   // 1 / alpha if alpha was raised, else 0.

// log(1 + w) less the first three terms of its series, which would cancel near 0.
float log1p_tail(float w) {
  if (abs(w) < 1.0 / 32) return w * w * w * w * (-1.0 / 4 + w * (1.0 / 5 + w * (-1.0 / 6 + w / 7)));
  return real_log1p(w) - w * (1 + w * (-1.0 / 2 + w / 3));
}

void compute(uint i) {
  for (uint retry = 0;; ++retry) {
    const vec4 u = units(philox(i, retry));
    const float w = box_muller(u.xy).x * spread;
    if (w <= -1 || real_log(1 - u.z) > 3 * (d * log1p_tail(w))) continue;
    set_y(i, max(scale * (1 + w) * (1 + w) * (1 + w) * real_pow(1 - u.w, power), power_of_two(-126)));
    return;
  }
}

#include "common/map.glsl"
