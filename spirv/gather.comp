#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/indices.glsl"
#include "common/walk.glsl"

RAW_INPUT(0, table)
INDEX_INPUT(1, indices)
// A table that is too large to bind comes in several stretches of slices. This is the result so far.
RAW_INPUT(2, earlier)
uint first_slice = uint_parameter();
uint bound_slices = uint_parameter();
Divisor outer = divisor_parameter();
Divisor count = divisor_parameter();
Divisor inner = divisor_parameter();
uint slices = uint_parameter();
uint slice_stride = uint_parameter();
bool skip_negative = bool_parameter();
// Through the table's axes before the indexed one, and through those after it.
WALK(0, lines, 1);
WALK(1, slice, 1);

uvec4 element(uint place) {
  uint i = place;
  const uint column = take(i, inner);
  const uint pick = take(i, count);
  uint index;
  if (!indices(quotient(i, outer) * count.value + pick, slices, skip_negative, index)) return uvec4(0);
  index -= first_slice;
  if (index >= bound_slices) return first_slice > 0 ? earlier(place * stored_bytes, lanes * stored_bytes) : uvec4(0);
  return table((locate(lines, i, 0) + index * slice_stride + locate(slice, column, 0)) * stored_bytes, lanes * stored_bytes);
}

#include "common/store.glsl"
