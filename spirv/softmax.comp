#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, x)
OUTPUT(1, y)
#include "common/last_axis.glsl"
#include "common/log_sum.glsl"
CONSTANT(0, bool, logarithm);

void enter(uint row) { own_row = row; }
State term(uint i) { return state_of(i, x_four(place_of(i), count_of(i))); }
void finish(uint row, State total) {}

#define SPREADS
void spread(uint i, State total) {
  const vec4 values = x_four(place_of(i), count_of(i));
  precise vec4 result = logarithm ? (values - total.x) - real_log(denominator(total)) : faded(values, total.x) / denominator(total);
  set_y_four(place_of(i), count_of(i), result);
}

#include "common/fold.glsl"
