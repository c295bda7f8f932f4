// What the shaders of layer normalization share. They take x and the rows' statistics as their first inputs.

INPUT(0, x)
INPUT(1, statistics)
Divisor columns = divisor_parameter();
bool center = bool_parameter();

// 1 / sqrt(variance + epsilon).
float inverse_deviation(uint row) { return statistics(3 * row + 2); }

// The normalized elements at i.
vec4 normalized(uint row, uint i) {
  precise vec4 deviation = (x_lanes(i) - statistics(3 * row)) - statistics(3 * row + 1);
  return deviation * inverse_deviation(row);
}
