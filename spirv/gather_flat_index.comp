#version 450
#extension GL_GOOGLE_include_directive : require

// The row-major position that each tuple of coordinates names, or -1 if one of them is out of range.

#include "common/kernel.glsl"
#include "common/indices.glsl"

INDEX_INPUT(0, coordinates)
INT_OUTPUT(1, positions)
bool skip_negative = bool_parameter();
bool skip_beyond = bool_parameter();

// Any number of uints, from word `first` on.
struct List {
  uint size;
  uint first;
};

List list_parameter() {
  const uint size = uint_parameter();
  cursor += size;
  return List(size, cursor - size);
}

List shape = list_parameter();

void compute(uint i) {
  uint position = 0;
  bool valid = true;
  for (uint axis = 0; axis < shape.size; ++axis) {
    const uint size = word(shape.first + axis);
    const uvec2 index = coordinates_bits(i * shape.size + axis);
    const bool beyond = int(index.y) > 0 || (index.y == 0 && index.x >= size);
    if ((skip_beyond && beyond) || !check_index(index, size, skip_negative)) valid = false;
    position = position * size + index.x;
  }
  set_positions(i, valid ? int(position) : -1);
}

#include "common/map.glsl"
