#version 450
#extension GL_GOOGLE_include_directive : require

// Either y, or for the gradient each row's statistics: the two parts of the mean, and the inverse deviation.

#include "common/kernel.glsl"
#include "common/moments.glsl"

INPUT(0, x)
INPUT(1, scale)
INPUT(2, offset)
OUTPUT(3, y)
OUTPUT(4, statistics)
#include "common/last_axis.glsl"
bool center = bool_parameter();
float epsilon = float_parameter();

void enter(uint row) { own_row = row; }

State term(uint i) {
  const vec4 values = x_four(place_of(i), count_of(i));
  State states[4];
  [[unroll]] for (uint k = 0; k < 4; ++k) {
    const float count = k == 0 || k < count_of(i) ? 1 : 0;
    states[k] = center ? State(count, values[k], 0, 0) : State(count, 0, 0, add_squares(0, 0, values[k], 1));
  }
  return combine(combine(states[0], states[1]), combine(states[2], states[3]));
}

void finish(uint row, State total) {
  if (statistics_at == ~0u) return;
  set_statistics(3 * row, total.average);
  set_statistics(3 * row + 1, total.rest);
  set_statistics(3 * row + 2, inverse_deviation_of(total, epsilon));
}

#define SPREADS
void spread(uint i, State total) {
  const uint count = count_of(i);
  precise vec4 result = ((x_four(place_of(i), count) - total.average) - total.rest) * inverse_deviation_of(total, epsilon);
  if (scale_given) result *= scale_four(column_of(i), count);
  if (offset_given) result += offset_four(column_of(i), count);
  set_y_four(place_of(i), count, result);
}

#include "common/fold.glsl"
