#version 450
#extension GL_GOOGLE_include_directive : require

// dx. The fold is the sums of g and of g z, where g = dy scale and z is the normalized x.

#include "common/kernel.glsl"
#include "common/layer_norm.glsl"

INPUT(3, scale)
OUTPUT(4, dx)
#include "common/last_axis.glsl"
float per_column = float_parameter();
bool center = bool_parameter();

#define State vec2
State nothing() { return State(0); }
State combine(State a, State b) { return a + b; }

void enter(uint row) { own_row = row; }

vec4 g_of(uint i) { return dy_four(place_of(i), count_of(i)) * (scale_given ? scale_four(column_of(i), count_of(i)) : vec4(1)); }
vec4 z_of(uint i) { return normalized(own_row, x_four(place_of(i), count_of(i))); }

State term(uint i) {
  const vec4 g = g_of(i);
  return State(center ? sum_of(i, g) : 0.0, sum_of(i, g * z_of(i)));
}

void finish(uint row, State total) {}

#define SPREADS
void spread(uint i, State total) {
  const vec2 means = total * per_column;
  precise vec4 result = (g_of(i) - means.x - z_of(i) * means.y) * inverse_deviation(own_row);
  set_dx_four(place_of(i), count_of(i), result);
}

#include "common/fold.glsl"
