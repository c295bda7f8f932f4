// What the gradients of layer normalization share. They take dy, x and the rows' statistics as their first inputs.

INPUT(0, dy)
INPUT(1, x)
INPUT(2, statistics)

// 1 / sqrt(variance + epsilon).
float inverse_deviation(uint row) { return statistics(3 * row + 2); }

vec4 normalized(uint row, vec4 values) {
  precise vec4 deviation = (values - statistics(3 * row)) - statistics(3 * row + 1);
  return deviation * inverse_deviation(row);
}
