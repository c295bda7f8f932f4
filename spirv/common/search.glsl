// Binary search in the includer's `keys`.

// How many of the `count` sorted keys from `first` on are below `bound`.
uint count_below(uint first, uint count, int bound) {
  uint low = 0;
  for (uint high = count; low < high;) {
    const uint middle = (low + high) / 2;
    if (keys(first + middle) < bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
