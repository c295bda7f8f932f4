#version 450
#extension GL_GOOGLE_include_directive : require

// The first step of a scatter: a key for each index, with `slices` for one that picks nothing.

#include "common/kernel.glsl"
#include "common/indices.glsl"

INDEX_INPUT(0, indices)
INT_OUTPUT(1, keys)
uint slices = uint_parameter();
bool skip_negative = bool_parameter();

void compute(uint i) {
  uint index;
  const bool valid = indices(i, slices, skip_negative, index);
  set_keys(i, int(valid ? index : slices));
}

#include "common/map.glsl"
