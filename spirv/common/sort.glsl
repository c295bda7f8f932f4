// The order of reel/kernels/sort.hpp, over the includer's `keys`.

// Whether the words are the bits of floats.
CONSTANT(0, bool, floating);

// An int that has the place of `bits` in the order.
int key_of(int bits) {
  if (!floating) return bits;
  const int magnitude = bits & 0x7fffffff;
  return magnitude > 0x7f800000 ? 0x7fffffff : bits < 0 ? -magnitude : magnitude;
}

// How many of the `count` sorted keys from `first` on come before `key`. Each is first xor-ed with `flip`.
uint count_before(uint first, uint count, int key, bool equal_ones, int flip) {
  uint low = 0;
  for (uint high = count; low < high;) {
    const uint middle = (low + high) / 2;
    const int other = key_of(keys(first + middle)) ^ flip;
    if (other < key || (equal_ones && other == key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
