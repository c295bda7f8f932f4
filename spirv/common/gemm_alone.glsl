// The sums of gemm_registers.glsl for a thread that reads its own operands, as suits a software driver.

const bool a_packed = a_access == by_quads;
const bool b_packed = b_access == by_quads;
const uint block_depth = uint(a_packed && a_along_depth) + uint(b_packed && b_along_depth) > 0 ? 4 : 1;

struct Outers {
  ivec4 at[4];
};

#define OF(name) a##name
#define SCALAR a
#define QUAD a4
#include "gemm_block.glsl"
#define OF(name) b##name
#define SCALAR b
#define QUAD b4
#include "gemm_block.glsl"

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
