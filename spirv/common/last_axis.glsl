// For a fold along the last axis of dense tensors. A term is four neighbours, packed or not, so that the tree is the
// same either way. The last term of a row may have fewer.

uint columns = uint_parameter();

uint own_row;
// Where term i lies in the row and in the tensor, and how many elements it has.
uint column_of(uint i) { return 4 * i; }
uint place_of(uint i) { return own_row * columns + 4 * i; }
uint count_of(uint i) { return lanes == 4 ? 4 : min(columns - 4 * i, 4); }

// The sum of those values that stand for elements of term i.
float sum_of(uint i, vec4 values) {
  values = mix(vec4(0), values, lessThan(uvec4(0, 1, 2, 3), uvec4(count_of(i))));
  precise float sum = (values.x + values.y) + (values.z + values.w);
  return sum;
}
