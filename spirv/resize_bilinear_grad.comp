#version 450
#extension GL_GOOGLE_include_directive : require

// Each input pixel sums the weighted samples that lie within one pixel of it. The terms cover the largest such box.

#include "common/kernel.glsl"
#include "common/resize.glsl"

INPUT(0, dy)
OUTPUT(1, dx)
Divisor channels = divisor_parameter();
Divisor height = divisor_parameter();
Divisor width = divisor_parameter();
uint out_height = uint_parameter();
uint out_width = uint_parameter();
Divisor box_width = divisor_parameter();
Ratio source_row = ratio_parameter();
Ratio source_column = ratio_parameter();
Ratio first_row = ratio_parameter();
Ratio first_column = ratio_parameter();

uint first;
uvec2 own;
uvec2 corner;

void enter(uint i) {
  const uint channel = take(i, channels);
  own.y = take(i, width);
  own.x = take(i, height);
  corner = uvec2(own.x == 0 ? 0 : apply(first_row, own.x - 1), own.y == 0 ? 0 : apply(first_column, own.y - 1));
  first = i * out_height * out_width * channels.value + channel;
}

float share(Between position, uint pixel) {
  return position.pixel == pixel ? 1 - position.fraction : position.pixel + 1 == pixel ? position.fraction : 0.0;
}

float term(uint i) {
  const uint column = corner.y + take(i, box_width);
  const uint row = corner.x + i;
  if (row >= out_height || column >= out_width) return 0.0;
  const float weight = share(sample_at(source_row, row, height.value), own.x) *
                       share(sample_at(source_column, column, width.value), own.y);
  return weight == 0 ? 0.0 : weight * dy(first + (row * out_width + column) * channels.value);
}

void finish(uint i, float total) { set_dx(i, total); }

#include "common/sum.glsl"
