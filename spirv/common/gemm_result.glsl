// Where the sums of a tile go. Rows and columns are numbered as the tile has them, before a run has moved back.

const uint nowhere = ~0u;

// In y; `nowhere` for a sum beyond the matrix, or one that a run repeats.
uint place_of(uint tile_m, uint tile_n) {
  const uint m = a_quad_start(tile_m & ~3u, rows) + (tile_m & 3);
  const uint n = b_quad_start(tile_n & ~3u, columns) + (tile_n & 3);
  bool real = m >= (tile_m & ~3u) && m < rows && n >= (tile_n & ~3u) && n < columns;
  const uint first = own_part * batches.value * rows;
  uint row = (interleaved ? first + m * batches.value + own_batch : first + own_batch * rows + m) * columns;
#ifdef IRREGULAR_BATCHES
  real = y_locate(own_part, m, row) && real;
#endif
  return real ? row + n : nowhere;
}

// In the bias and in the epilogue's vectors, within their bounds.
uint column_of(uint tile_n) {
  return (interleaved ? own_batch * columns : 0) + min(b_quad_start(tile_n & ~3u, columns) + (tile_n & 3), columns - lanes);
}

T4 bias_of(uint column) { return bias_given && own_part == 0 ? bias_lanes(column) : T4(0); }
