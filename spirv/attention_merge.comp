#version 450
#extension GL_GOOGLE_include_directive : require

// Joins the results and statistics that attention.comp gave for each part of the keys.

#include "common/kernel.glsl"

INPUT(0, parts)
INPUT(1, part_statistics)
OUTPUT(2, y)
OUTPUT(3, statistics)
uint part_count = uint_parameter();
uint rows = uint_parameter();
Divisor width = divisor_parameter();

void compute(uint i) {
  uint row = i;
  const uint column = take(row, width);
  float top = part_statistics(2 * row);
  for (uint part = 1; part < part_count; ++part) top = max(top, part_statistics(2 * (part * rows + row)));
  float total = 0;
  vec4 sum = vec4(0);
  for (uint part = 0; part < part_count; ++part) {
    const uint at = part * rows + row;
    const float weight = part_statistics(2 * at + 1) * exp(max(part_statistics(2 * at) - top, -200));
    total += weight;
    sum = fma(vec4(weight), parts_lanes(at * width.value + column), sum);
  }
  set_y_lanes(i, total != 0 ? sum / total : sum);
  if (column != 0) return;
  set_statistics(2 * row, top);
  set_statistics(2 * row + 1, total);
}

#include "common/map.glsl"
