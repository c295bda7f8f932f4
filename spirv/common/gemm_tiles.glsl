// The tiled product of gemm.glsl. A thread keeps up to 8 x 8 sums in registers. Either it reads its own operands,
// or its group stages 16 steps of a larger tile in shared memory. The depth may be split into parts, each of which
// writes a y of its own.

uint rows = uint_parameter();
uint columns = uint_parameter();
uint depth_size = uint_parameter();
uint part_depth = uint_parameter();
Divisor tiles_down = divisor_parameter();
Divisor tiles_across = divisor_parameter();

// A thread's tile in fours, and the threads that share a tile: either one or the whole group.
layout(constant_id = 4) const uint quads_down = 1;
layout(constant_id = 5) const uint quads_across = 1;
layout(constant_id = 6) const uint threads_down = 1;
layout(constant_id = 7) const uint threads_across = 1;
// Whether the tile is staged, and the depth is more than one stage.
CONSTANT(3, bool, several_stages);
// Whether an operand's neighbours in memory are steps, and how four of them can be read: see GemmAccess.
CONSTANT(8, bool, a_along_depth);
CONSTANT(9, uint, a_access);
CONSTANT(10, bool, b_along_depth);
CONSTANT(11, uint, b_access);
const uint by_scalars = 0, by_runs = 1, by_quads = 2;

const bool staged = threads_down > 1;
const uint a_quads_in_tile = quads_down * threads_down;
const uint b_quads_in_tile = quads_across * threads_across;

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

#include "gemm_alone.glsl"
#include "gemm_staged.glsl"

void main() {
  uint part = staged ? group : thread;
  if (!staged && part >= element_count) return;
  uvec2 origin;
  origin.y = take(part, tiles_across) * 4 * b_quads_in_tile;
  origin.x = take(part, tiles_down) * 4 * a_quads_in_tile;
  const uint batch = take(part, batches);
  const uvec2 seat = staged ? uvec2(gl_LocalInvocationID.x / threads_across, gl_LocalInvocationID.x % threads_across) : uvec2(0);
  enter_batch(batch);
  const uint begin = part * part_depth;
#ifdef IRREGULAR_BATCHES
  const uint end = min(begin + part_depth, used_depth());
#else
  const uint end = min(begin + part_depth, depth_size);
#endif

  [[unroll]] for (uint i = 0; i < 16; ++i) sums[i / 8][i / 4 % 2][i % 4] = T4(0);
  if (staged) {
    multiply_together(origin, seat, begin, end);
  } else {
    multiply_alone(origin, begin, end);
  }

  const uint first = (part * batches.value * rows + (interleaved ? batch : batch * rows)) * columns;
  const uint pitch = interleaved ? batches.value * columns : columns;
  [[unroll]] for (uint across = 0; across < quads_across; ++across) {
    const uint first_n = origin.y + 4 * (across * threads_across + seat.y);
    [[unroll]] for (uint lane = 0; lane < 4; lane += lanes) {
      const uint n = b_quad_start(first_n, columns) + lane;
      const uint column = (interleaved ? batch * columns : 0) + min(n, columns - lanes);
      const T4 offset = bias_given && part == 0 ? bias_lanes(column) : T4(0);
      // All the loads of the epilogue come before the stores, which they could not pass.
      T4 results[8];
      uint places[8];
      [[unroll]] for (uint i = 0; i < 4 * quads_down; ++i) {
        const uint first_m = origin.x + 4 * (i / 4 * threads_down + seat.x);
        const uint m = a_quad_start(first_m, rows) + i % 4;
        bool real = m >= first_m && m < rows && n >= first_n && n < columns;
        uint row = first + m * pitch;
#ifdef IRREGULAR_BATCHES
        real = y_locate(part, m, row) && real;
#endif
        places[i] = real ? row + n : ~0u;
        const T4 sum = sums[i / 4][across][i % 4];
        results[i] = apply_epilogue((lanes == 4 ? sum : T4(sum[lane])) + offset, column, real ? places[i] : 0);
      }
      [[unroll]] for (uint i = 0; i < 4 * quads_down; ++i) {
        if (places[i] != ~0u) set_y_lanes(places[i], results[i]);
      }
    }
  }
}
