#version 450
#extension GL_GOOGLE_include_directive : require

// The recurrence y[i] = a[i] y[i - 1] + b[i] over [outer, size, inner], with a thread for each chunk of a line.
// A chunk is itself one such step, so the launcher sums the chunks up, scans those, and starts each from there.

#include "common/kernel.glsl"
#include "common/exponent.glsl"

INPUT(0, a)
INPUT(1, b)
INPUT(2, carries)
OUTPUT(3, y)
OUTPUT(4, products)
// A chunk's product may be out of range where y is not, so its binary exponent is kept apart.
INT_INPUT(5, a_exponents)
INT_OUTPUT(6, product_exponents)
Divisor chunks = divisor_parameter();
Divisor inner = divisor_parameter();
uint size = uint_parameter();
uint chunk_size = uint_parameter();
bool exclusive = bool_parameter();
bool reverse = bool_parameter();
// Whether to write each chunk's last y if there is a b, and its product if there is an a, instead of every y.
CONSTANT(0, bool, summing_up);

void compute(uint i) {
  uint line = i;
  const uint column = take(line, inner);
  const uint chunk = take(line, chunks);
  const bool continues = carries_given && chunk > 0;
  T value = continues ? carries(i - inner.value) : T(b_given ? 0 : 1);
  T product = T(1);
  int product_exponent = 0;
  const uint begin = chunk * chunk_size;
  for (uint k = begin; k < min(begin + chunk_size, size); ++k) {
    const uint at = (line * size + (reverse ? size - 1 - k : k)) * inner.value + column;
    int exponent = a_exponents_given ? a_exponents(at) : 0;
    const T factor = a_given ? split_exponent(a(at), exponent) : T(1);
    const T last = value;
    // An infinite a does not spoil the zero before a start.
    if (a_given && (continues || k > begin || !b_given)) {
      int total_exponent = exponent;
      const T mantissa = split_exponent(value, total_exponent);
      value = join_exponent(mantissa * factor, total_exponent);
    }
    if (b_given) value += b(at);
    product_exponent = clamp(product_exponent + exponent, -0x3fff0000, 0x3fff0000);
    product = split_exponent(product * factor, product_exponent);
    if (!summing_up) set_y(at, exclusive ? last : value);
  }
  if (summing_up && b_given) set_y(i, value);
  if (summing_up && a_given) {
    set_products(i, product);
    set_product_exponents(i, product_exponent);
  }
}

#include "common/map.glsl"
