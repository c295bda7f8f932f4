#version 450
#extension GL_GOOGLE_include_directive : require

// Any view to any view whose elements are distinct.

#include "common/kernel.glsl"
#include "common/walk.glsl"

RAW_INPUT(0, x)
layout(binding = 1) buffer Target { uint y_words[]; };
uint y_at = uint_parameter();
CONSTANT(0, uint, bytes);
WALK(1, walk, 2);

void compute(uint i) {
  const uvec4 bits = x(locate(walk, i, 0) * bytes, bytes);
  const uint at = y_at + locate(walk, i, 1) * bytes;
  if (bytes < 4) {
    // Which threads share a word depends on the strides. Each changes only its own bits, so any order will do.
    atomicAnd(y_words[at / 4], ~((bytes == 1 ? 0xffu : 0xffffu) << (at % 4 * 8)));
    atomicOr(y_words[at / 4], bits.x << (at % 4 * 8));
  } else {
    y_words[at / 4] = bits.x;
    if (bytes == 8) y_words[at / 4 + 1] = bits.y;
  }
}

#include "common/map.glsl"
