#version 450
#extension GL_GOOGLE_include_directive : require

// One pass of a stable merge sort of each row of keys: sorted runs merge into runs of `span`. Each key finds its
// place by searching the other runs. `order` is where each key began; without it, that is where it is.

#include "common/kernel.glsl"

INT_INPUT(0, keys)
INT_INPUT(1, order)
INT_OUTPUT(2, new_keys)
INT_OUTPUT(3, new_order)
Divisor count = divisor_parameter();
uint run = uint_parameter();
Divisor span = divisor_parameter();

#include "common/search.glsl"

void compute(uint i) {
  uint row = i;
  const uint own = take(row, count);
  const uint begin = quotient(own, span) * span.value;
  const uint end = min(begin + span.value, count.value);
  const int key = keys(i);
  uint place = row * count.value + begin;
  for (uint other = begin; other < end; other += run) {
    // Equal keys of earlier runs go first.
    place += own - other < run ? own - other : count_below(row * count.value + other, min(run, end - other), key + int(other < own));
  }
  set_new_keys(place, key);
  set_new_order(place, order_given ? order(i) : int(own));
}

#include "common/map.glsl"
