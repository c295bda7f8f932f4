// What the shaders of layer normalization share. They take x and the rows' statistics as their first inputs.

INPUT(0, x)
INPUT(1, statistics)
Divisor columns = divisor_parameter();
bool center = bool_parameter();

// 1 / sqrt(variance + epsilon).
float inverse_deviation(uint row) { return statistics(2 * row + 1); }

// The normalized elements at i. The mean is held as its distance from the row's first element.
vec4 normalized(uint row, uint i) {
  precise vec4 deviation = (x_lanes(i) - (center ? x(row * columns.value) : 0.0)) - statistics(2 * row);
  return deviation * inverse_deviation(row);
}
