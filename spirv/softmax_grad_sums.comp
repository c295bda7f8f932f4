#version 450
#extension GL_GOOGLE_include_directive : require

// For each row, the sum of dy y, or of dy if there is no y.

#include "common/kernel.glsl"

INPUT(0, dy)
INPUT(1, y)
OUTPUT(2, sums)
uint columns = uint_parameter();

uint first;
void enter(uint row) { first = row * columns; }
float term(uint i) { return dy(first + i) * (y_given ? y(first + i) : 1.0); }
void finish(uint row, float total) { set_sums(row, total); }

#include "common/sum.glsl"
