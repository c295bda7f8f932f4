// The loop of a group that stages its operands in shared memory, as suits a GPU. The includer defines `multiply_stage`.
//
// No load stands under a test, which would make it wait for the one before. What is not there is read from the start
// of the tensor, and replaced by zero on its way into shared memory. So a stage costs one round trip to memory, which
// the arithmetic on the stage before it hides.

const uint stage_depth = 16;

#ifdef VARIANT_matrices
#define Staged f16vec4
const bool for_matrices = true;
#else
#define Staged T4
const bool for_matrices = false;
#endif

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

void multiply_stage();

void multiply_together(uvec2 origin, uint begin, uint end) {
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
    multiply_stage();
    if (!several_stages || k == last) return;
    barrier();
    a_publish();
    b_publish();
  }
}
