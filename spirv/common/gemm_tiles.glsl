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
// Whether an operand's neighbours in memory are steps, and whether four can be read at once.
CONSTANT(8, bool, a_along_depth);
CONSTANT(9, bool, a_packed);
CONSTANT(10, bool, b_along_depth);
CONSTANT(11, bool, b_packed);

const bool staged = threads_down > 1;
const uint a_quads_in_tile = quads_down * threads_down;
const uint b_quads_in_tile = quads_across * threads_across;
const uint block_depth = uint(staged) + uint(a_packed && a_along_depth) + uint(b_packed && b_along_depth) > 0 ? 4 : 1;

struct Outers {
  ivec4 at[4];
};
struct Block {
  T4 at[4];
};

#define OF(name) a##name
#define SCALAR a
#define QUAD a4
#include "gemm_block.glsl"
#define OF(name) b##name
#define SCALAR b
#define QUAD b4
#include "gemm_block.glsl"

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

void multiply_alone(uvec2 origin, uint begin, uint end) {
  Outers a_rows[2], b_columns[2];
  [[unroll]] for (uint q = 0; q < quads_down; ++q) a_rows[q] = a_outers(origin.x + 4 * q, rows);
  [[unroll]] for (uint q = 0; q < quads_across; ++q) b_columns[q] = b_outers(origin.y + 4 * q, columns);
  for (uint k = begin; k < end; k += block_depth) {
    Block right[2];
    [[unroll]] for (uint q = 0; q < quads_across; ++q) right[q] = b_block(b_columns[q], k, end);
    [[unroll]] for (uint down = 0; down < quads_down; ++down) {
      const Block left = a_block(a_rows[down], k, end);
      [[unroll]] for (uint j = 0; j < block_depth; ++j) {
        [[unroll]] for (uint q = 0; q < quads_across; ++q) accumulate(down, q, left.at[j], right[q].at[j]);
      }
    }
  }
}

// One row for each step. Its odd length spreads a column over the banks.
const uint a_pitch = a_quads_in_tile + 1;
const uint b_pitch = b_quads_in_tile + 1;
shared T4 a_stage[staged ? 16 * a_pitch : 1];
shared T4 b_stage[staged ? 16 * b_pitch : 1];

// The block that a thread stages, as its quad of rows or columns and its first step. Neighbouring threads read
// neighbouring memory, and each writes whole vectors.
uvec2 staged_block(uint member, uint quads, bool along_depth) {
  return along_depth ? uvec2(member / 4, member % 4 * 4) : uvec2(member % quads, member / quads * 4);
}

void multiply_together(uvec2 origin, uvec2 seat, uint begin, uint end) {
  const uint a_member = gl_LocalInvocationID.x;
  const uint b_member = (a_member + 4 * b_quads_in_tile) % group_size;  // The last threads, which a may leave idle.
  const bool stages_a = a_member < 4 * a_quads_in_tile;
  const bool stages_b = b_member < 4 * b_quads_in_tile;
  const uvec2 a_own = staged_block(a_member, a_quads_in_tile, a_along_depth);
  const uvec2 b_own = staged_block(b_member, b_quads_in_tile, b_along_depth);
  const Outers a_rows = a_outers(origin.x + 4 * a_own.x, rows);
  const Outers b_columns = b_outers(origin.y + 4 * b_own.x, columns);

  // Each turn reads the next 16 steps while it multiplies the last, so there is one more turn than stages.
  for (uint k = begin; k < end + 16; k += 16) {
    Block left, right;
    if (stages_a) left = a_block(a_rows, k + a_own.y, end);
    if (stages_b) right = b_block(b_columns, k + b_own.y, end);
    for (uint j = 0; j < 16 && k > begin; ++j) {
      [[unroll]] for (uint down = 0; down < quads_down; ++down) {
        [[unroll]] for (uint q = 0; q < quads_across; ++q) {
          accumulate(down, q, a_stage[j * a_pitch + down * threads_down + seat.x], b_stage[j * b_pitch + q * threads_across + seat.y]);
        }
      }
    }
    barrier();
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      if (stages_a) a_stage[(a_own.y + j) * a_pitch + a_own.x] = left.at[j];
      if (stages_b) b_stage[(b_own.y + j) * b_pitch + b_own.x] = right.at[j];
    }
    barrier();
  }
}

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
    [[unroll]] for (uint lane = 0; lane < 4; lane += lanes) {
      const uint n = origin.y + 4 * (across * threads_across + seat.y) + lane;
      const T4 offset = bias_given && part == 0 && n < columns ? bias_lanes((interleaved ? batch * columns : 0) + n) : T4(0);
      [[unroll]] for (uint i = 0; i < 4 * quads_down; ++i) {
        const uint m = origin.x + 4 * (i / 4 * threads_down + seat.x) + i % 4;
        const T4 sum = sums[i / 4][across][i % 4];
        uint row = first + m * pitch;
#ifdef IRREGULAR_BATCHES
        if (!y_locate(part, m, row)) continue;
#endif
        if (m < rows && n < columns) set_y_lanes(row + n, activate((lanes == 4 ? sum : T4(sum[lane])) + offset));
      }
    }
  }
}
