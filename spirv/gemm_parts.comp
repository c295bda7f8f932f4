#version 450
#extension GL_GOOGLE_include_directive : require

// Adds up the parts of a product whose depth was split, and applies its epilogue.

#include "common/kernel.glsl"

INPUT(0, parts)
OUTPUT(1, y)
uint part_size = uint_parameter();
Divisor columns = divisor_parameter();
#include "common/epilogue.glsl"

uint element;
void enter(uint i) { element = i; }
T term(uint part) { return parts(part * part_size + element); }

void finish(uint i, T total) {
  uint row = i;
  set_y(i, apply_epilogue(T4(total), take(row, columns), i).x);
}

#include "common/sum.glsl"
