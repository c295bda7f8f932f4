// The products of attention.glsl in float32, each thread summing its own share.

// The odd pitch spreads the lines over the banks.
#define Staged vec4
const uint pitch = 9;
shared vec4 left[16 * own_rows * pitch];
shared vec4 right[32 * pitch];

// Neighbouring threads use neighbouring lines: other row `4 lane + j` is line `8 j + lane`.
uint other_row(uint line) { return line % 8 * 4 + line / 8; }

void add_scores(inout vec4 sums[4]) {
  barrier();
  for (uint quad = 0; quad < 8; ++quad) {
    vec4 others[4];
    [[unroll]] for (uint j = 0; j < 4; ++j) others[j] = right[(8 * j + lane) * pitch + quad];
    [[unroll]] for (uint h = 0; h < own_rows; ++h) {
      const vec4 own = left[(16 * h + row) * pitch + quad];
      [[unroll]] for (uint i = 0; i < 16; ++i) sums[h][i % 4] = fma(own[i / 4], others[i % 4][i / 4], sums[h][i % 4]);
    }
  }
  barrier();
}

// The tile is summed apart, so that the rounding error grows slowly.
void add_weighted(inout vec4 sums[4]) {
  barrier();
  vec4 tile[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
  for (uint quad = 0; quad < 8; ++quad) {
    vec4 lines[4];
    [[unroll]] for (uint j = 0; j < 4; ++j) lines[j] = right[(8 * j + quad) * pitch + lane];
    [[unroll]] for (uint h = 0; h < own_rows; ++h) {
      const vec4 weights = left[(16 * h + row) * pitch + quad];
      [[unroll]] for (uint j = 0; j < 4; ++j) tile[h] = fma(vec4(weights[j]), lines[j], tile[h]);
    }
  }
  [[unroll]] for (uint h = 0; h < own_rows; ++h) sums[h] += tile[h];
  barrier();
}
