#version 450
#extension GL_GOOGLE_include_directive : require

// One pass of a stable merge sort of each row. The sorted runs in each `span` merge, and the first `kept` of
// them stay. Each key finds its place by searching the other runs. `order` is where each key began; without it,
// that is where it is.

#include "common/kernel.glsl"

INT_INPUT(0, keys)
INT_INPUT(1, order)
INT_OUTPUT(2, new_keys)
INT_OUTPUT(3, new_order)
Divisor size = divisor_parameter();
uint run = uint_parameter();
Divisor span = divisor_parameter();
uint kept = uint_parameter();
uint new_size = uint_parameter();
int flip = bool_parameter() ? ~0 : 0;

#include "common/sort.glsl"

void compute(uint i) {
  uint row = i;
  const uint own = take(row, size);
  const uint merged = quotient(own, span);
  const uint end = min((merged + 1) * span.value, size.value);
  const int key = key_of(keys(i)) ^ flip;
  uint place = 0;
  for (uint other = merged * span.value; other < end && place < kept; other += run) {
    // Equal keys of earlier runs go first.
    place += own - other < run ? own - other : count_before(row * size.value + other, min(run, end - other), key, other < own, flip);
  }
  if (place >= kept) return;
  place += row * new_size + merged * kept;
  set_new_keys(place, keys(i));
  set_new_order(place, order_given ? order(i) : int(own));
}

#include "common/map.glsl"
