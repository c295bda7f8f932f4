#version 450
#extension GL_GOOGLE_include_directive : require

// The row-major position that each tuple of coordinates names, or -1 if one of them is out of range.

#include "kernel.glsl"
#include "indices.glsl"

INDEX_INPUT(0, coordinates)
INT_OUTPUT(1, positions)
bool skip_negative = bool_parameter();
bool skip_beyond = bool_parameter();
uint rank = uint_parameter();
// The size of each axis follows, from word `cursor` on.

void compute(uint i) {
  uint position = 0;
  bool valid = true;
  for (uint axis = 0; axis < rank; ++axis) {
    const uint size = word(cursor + axis);
    const uvec2 index = coordinates_bits(i * rank + axis);
    const bool beyond = int(index.y) > 0 || (index.y == 0 && index.x >= size);
    if ((skip_beyond && beyond) || !check_index(index, size, skip_negative)) valid = false;
    position = position * size + index.x;
  }
  set_positions(i, valid ? int(position) : -1);
}

#include "map.glsl"
