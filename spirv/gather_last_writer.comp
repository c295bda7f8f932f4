#version 450
#extension GL_GOOGLE_include_directive : require

// A first pass makes each row its own writer. In a second, each update claims its row: the greatest claim stays,
// whatever the order of the threads.

#include "common/kernel.glsl"
#include "common/indices.glsl"

CONSTANT(0, bool, claiming);
INDEX_INPUT(0, indices)
layout(binding = 1) buffer Writers { uint writers[]; };
uint writers_at = uint_parameter();
uint rows = uint_parameter();

void compute(uint i) {
  uint row;
  if (!claiming) {
    writers[writers_at / 4 + i] = i;
  } else if (indices(i, rows, false, row)) {
    atomicMax(writers[writers_at / 4 + row], rows + i);
  }
}

#include "common/map.glsl"
