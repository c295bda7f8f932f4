#version 450
#extension GL_GOOGLE_include_directive : require

// The fold is the sum of dy y, or for the logarithm that of dy.

#include "common/kernel.glsl"
#include "common/math.glsl"

INPUT(0, dy)
INPUT(1, y)
OUTPUT(2, dx)
#include "common/last_axis.glsl"
CONSTANT(0, bool, logarithm);

void enter(uint row) { own_row = row; }

float term(uint i) {
  const vec4 g = dy_four(place_of(i), count_of(i));
  return sum_of(i, logarithm ? g : g * y_four(place_of(i), count_of(i)));
}

void finish(uint row, float total) {}

#define SPREADS
void spread(uint i, float total) {
  const vec4 g = dy_four(place_of(i), count_of(i));
  const vec4 p = y_four(place_of(i), count_of(i));
  precise vec4 result = logarithm ? g - vec4(real_exp(p.x), real_exp(p.y), real_exp(p.z), real_exp(p.w)) * total : p * (g - total);
  set_dx_four(place_of(i), count_of(i), result);
}

#include "common/sum.glsl"
