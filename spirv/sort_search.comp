#version 450
#extension GL_GOOGLE_include_directive : require

// Where each value belongs in its row of sorted keys.

#include "common/kernel.glsl"

INT_INPUT(0, keys)
INT_INPUT(1, values)
INT_OUTPUT(2, y)
uint size = uint_parameter();
Divisor per_row = divisor_parameter();
bool right = bool_parameter();

#include "common/sort.glsl"

void compute(uint i) { set_y(i, int(count_before(quotient(i, per_row) * size, size, key_of(values(i)), right, 0))); }

#include "common/map.glsl"
