#version 450
#extension GL_GOOGLE_include_directive : require

// Each element of a signal sums its copies. Term i is the copy in the i-th frame back from the last that starts at
// or before it.

#include "common/kernel.glsl"

INPUT(0, frames)
OUTPUT(1, signal)
Divisor line = divisor_parameter();
Divisor frame_step = divisor_parameter();
uint frame_length = uint_parameter();
uint count = uint_parameter();

uint first_frame;
uint frames_begun;
uint position;

void enter(uint i) {
  position = take(i, line);
  first_frame = i * count;
  frames_begun = min(quotient(position, frame_step) + 1, count);
}

T term(uint i) {
  const uint frame = frames_begun - 1 - i;
  const uint within = position - frame * frame_step.value;
  return i < frames_begun && within < frame_length ? frames((first_frame + frame) * frame_length + within) : T(0);
}

void finish(uint i, T total) { set_signal(i, total); }

#include "common/sum.glsl"
