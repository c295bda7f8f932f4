#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/indices.glsl"
#include "common/math.glsl"

INPUT(0, logits)
INDEX_INPUT(1, labels)
OUTPUT(2, losses)
OUTPUT(3, slopes)
#include "common/last_axis.glsl"
#include "common/log_sum.glsl"

uint label;
bool valid;

void enter(uint row) {
  own_row = row;
  valid = labels(row, columns, false, label);
}

State term(uint i) { return state_of(i, logits_four(place_of(i), count_of(i))); }

void finish(uint row, State total) {
  precise float loss = real_log(denominator(total)) - (logits(row * columns + (valid ? label : 0)) - total.x);
  set_losses(row, valid ? loss : NAN);
}

#define SPREADS
void spread(uint i, State total) {
  const vec4 one_hot = vec4(equal(column_of(i) + uvec4(0, 1, 2, 3), uvec4(label)));
  precise vec4 result = faded(logits_four(place_of(i), count_of(i)), total.x) / denominator(total) - one_hot;
  set_slopes_four(place_of(i), count_of(i), result);
}

#include "common/fold.glsl"
