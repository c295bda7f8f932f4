#version 450
#extension GL_GOOGLE_include_directive : require

// Each input pixel sums the box of its copies. The terms cover the largest box.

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
Ratio first_row = ratio_parameter();
Ratio first_column = ratio_parameter();

uint first;
uvec2 box;

uvec2 first_copy(uint row, uint column) {
  return min(uvec2(apply(first_row, row), apply(first_column, column)), uvec2(out_height, out_width));
}

void enter(uint i) {
  const uint channel = take(i, channels);
  const uint column = take(i, width);
  const uint row = take(i, height);
  const uvec2 corner = first_copy(row, column);
  box = first_copy(row + 1, column + 1) - corner;
  first = ((i * out_height + corner.x) * out_width + corner.y) * channels.value + channel;
}

float term(uint i) {
  const uint column = take(i, box_width);
  return i < box.x && column < box.y ? dy(first + (i * out_width + column) * channels.value) : 0.0;
}

void finish(uint i, float total) { set_dx(i, total); }

#include "common/sum.glsl"
