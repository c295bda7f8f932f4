// The sums of gemm_tiles.glsl for a group that stages its operands in shared memory, as suits a GPU.
//
// No load stands under a test, which would make it wait for the one before. What is not there is read from the start
// of the tensor, and replaced by zero on its way into shared memory. So a stage costs one round trip to memory, which
// the arithmetic on the stage before it hides.

const uint stage_depth = 16;

// A run of four that would pass the end of its axis moves back to end there, and what it then repeats is ignored.
// If the runs are along the depth, the other operand's steps move with them.
const bool steps_move = uint(a_along_depth && a_access == by_runs) + uint(b_along_depth && b_access == by_runs) > 0;

// The step that stands in place k, and whether it counts. In a `whole` stage each does.
bool step_at(uint k, uint end, bool whole, out uint step) {
  const uint first = k & ~3u;
  step = steps_move && !whole ? min(first, end - 4) + (k & 3) : k;
  return whole || (step >= first && step < end);
}

#define OF(name) a##name
#define SCALAR a
#define QUAD a4
#include "gemm_stage.glsl"
#define OF(name) b##name
#define SCALAR b
#define QUAD b4
#include "gemm_stage.glsl"

void multiply_together(uvec2 origin, uvec2 seat, uint begin, uint end) {
  if (begin >= end) return;
  a_prepare(origin.x, rows);
  b_prepare(origin.y, columns);
  // The last stage, which may be ragged, is taken first, so that the loop has no tests for the end.
  const uint last = begin + (end - begin - 1) / stage_depth * stage_depth;
  a_fetch(last, end, false);
  b_fetch(last, end, false);
  a_publish();
  b_publish();
  for (uint k = begin;; k += stage_depth) {
    barrier();
    // The last turn has nothing to fetch, and reads some stage again rather than branch.
    if (several_stages) {
      a_fetch(k < last ? k : 0, end, true);
      b_fetch(k < last ? k : 0, end, true);
    }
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
    if (!several_stages || k == last) return;
    barrier();
    a_publish();
    b_publish();
  }
}
