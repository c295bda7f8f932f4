// A tile of gemm_tiles.glsl whose sums are in the threads' registers, up to 8 x 8 in each.

// Four rows or columns, at each of up to four steps.
struct Block {
  T4 at[4];
};

T4 sums[2][2][4];

void accumulate(uint down, uint across, T4 left, T4 right) {
  [[unroll]] for (uint i = 0; i < 4; ++i) {
#ifdef VARIANT_int
    sums[down][across][i] += left[i] * right;
#else
    sums[down][across][i] = fma(vec4(left[i]), right, sums[down][across][i]);
#endif
  }
}

#include "gemm_staged.glsl"
#include "gemm_result.glsl"
#include "gemm_alone.glsl"

// The tile's `quad`-th four rows or columns, at the stage's `steps`-th four steps.
#define STAGED_BLOCK(operand)                                                               \
  Block operand##_staged(uint quad, uint steps) {                                           \
    Block block;                                                                            \
    [[unroll]] for (uint i = 0; i < 4; ++i) {                                               \
      if (operand##_along_depth) {                                                          \
        const T4 line = operand##_stage[(i * operand##_quads_in_tile + quad) * operand##_pitch + steps]; \
        [[unroll]] for (uint j = 0; j < 4; ++j) block.at[j][i] = line[j];                   \
      } else {                                                                              \
        block.at[i] = operand##_stage[(4 * steps + i) * operand##_pitch + quad];            \
      }                                                                                     \
    }                                                                                       \
    return block;                                                                           \
  }
STAGED_BLOCK(a)
STAGED_BLOCK(b)

uvec2 seat = staged ? uvec2(gl_LocalInvocationID.x / threads_across, gl_LocalInvocationID.x % threads_across) : uvec2(0);

void multiply_stage() {
  [[unroll]] for (uint steps = 0; steps < stage_depth / 4; ++steps) {
    Block right[2];
    [[unroll]] for (uint q = 0; q < quads_across; ++q) right[q] = b_staged(q * threads_across + seat.y, steps);
    [[unroll]] for (uint down = 0; down < quads_down; ++down) {
      const Block left = a_staged(down * threads_down + seat.x, steps);
      [[unroll]] for (uint j = 0; j < 4; ++j) {
        [[unroll]] for (uint q = 0; q < quads_across; ++q) accumulate(down, q, left.at[j], right[q].at[j]);
      }
    }
  }
}

void compute_tile(uvec2 origin, uint begin, uint end) {
  [[unroll]] for (uint i = 0; i < 16; ++i) sums[i / 8][i / 4 % 2][i % 4] = T4(0);
  if (staged) {
    multiply_together(origin, begin, end);
  } else {
    multiply_alone(origin, begin, end);
  }

  [[unroll]] for (uint across = 0; across < quads_across; ++across) {
    const uint first_n = origin.y + 4 * (across * threads_across + seat.y);
    [[unroll]] for (uint lane = 0; lane < 4; lane += lanes) {
      const uint column = column_of(first_n + lane);
      const T4 offset = bias_of(column);
      // All the loads of the epilogue come before the stores, which they could not pass.
      T4 results[8];
      uint places[8];
      [[unroll]] for (uint i = 0; i < 4 * quads_down; ++i) {
        places[i] = place_of(origin.x + 4 * (i / 4 * threads_down + seat.x) + i % 4, first_n + lane);
        const T4 sum = sums[i / 4][across][i % 4];
        results[i] = apply_epilogue((lanes == 4 ? sum : T4(sum[lane])) + offset, column, places[i] != nowhere ? places[i] : 0);
      }
      [[unroll]] for (uint i = 0; i < 4 * quads_down; ++i) {
        if (places[i] != nowhere) set_y_lanes(places[i], results[i]);
      }
    }
  }
}
