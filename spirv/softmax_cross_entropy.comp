#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/indices.glsl"
#include "common/math.glsl"

INPUT(0, logits)
INPUT(1, statistics)
INDEX_INPUT(2, labels)
OUTPUT(3, losses)
OUTPUT(4, slopes)
Divisor columns = divisor_parameter();

void compute(uint i) {
  uint row = i;
  const uint column = take(row, columns);
  uint label;
  const bool valid = labels(row, columns.value, false, label);
  const float shifted = logits(i) - statistics(2 * row);
  const float total = statistics(2 * row + 1);
  set_slopes(i, real_exp(shifted) / total - float(column == label));
  if (column == (valid ? label : 0)) set_losses(row, valid ? real_log(total) - shifted : NAN);
}

#include "common/map.glsl"
