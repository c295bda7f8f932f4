#version 450
#extension GL_GOOGLE_include_directive : require

// The recurrence y[i] = a[i] y[i - 1] + b[i] over [outer, size, inner], with a thread for each chunk of a line.
// A chunk is itself one such step, so the launcher sums the chunks up, scans those, and starts each from there.

#include "common/kernel.glsl"

INPUT(0, a)
INPUT(1, b)
INPUT(2, carries)
OUTPUT(3, y)
OUTPUT(4, products)
Divisor chunks = divisor_parameter();
Divisor inner = divisor_parameter();
uint size = uint_parameter();
uint chunk_size = uint_parameter();
bool exclusive = bool_parameter();
bool reverse = bool_parameter();
// Whether to write each chunk's last y, and its product of a if there are both a and b, instead of every y.
CONSTANT(0, bool, summing_up);

void compute(uint i) {
  uint line = i;
  const uint column = take(line, inner);
  const uint chunk = take(line, chunks);
  const bool continues = carries_given && chunk > 0;
  T value = continues ? carries(i - inner.value) : T(b_given ? 0 : 1);
  T product = T(1);
  const uint begin = chunk * chunk_size;
  for (uint k = begin; k < min(begin + chunk_size, size); ++k) {
    const uint at = (line * size + (reverse ? size - 1 - k : k)) * inner.value + column;
    const T factor = a_given ? a(at) : T(1);
    const T last = value;
    if (continues || k > begin || !b_given) value *= factor;  // An infinite a does not spoil the zero before a start.
    if (b_given) value += b(at);
    product *= factor;
    if (!summing_up) set_y(at, exclusive ? last : value);
  }
  if (summing_up) {
    set_y(i, value);
    if (a_given && b_given) set_products(i, product);
  }
}

#include "common/map.glsl"
