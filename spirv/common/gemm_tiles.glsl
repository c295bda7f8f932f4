// The tiled product of gemm.glsl. Either a thread has a tile and reads its own operands, or a group stages 16 steps of
// a larger tile in shared memory. The depth may be split into parts, each of which writes a y of its own.

uint rows = uint_parameter();
uint columns = uint_parameter();
uint depth_size = uint_parameter();
uint part_depth = uint_parameter();
Divisor tiles_down = divisor_parameter();
Divisor tiles_across = divisor_parameter();

// A thread's tile in fours, and the threads that share a tile: either one or the whole group.
layout(constant_id = 4) const uint quads_down = 1;
layout(constant_id = 5) const uint quads_across = 1;
layout(constant_id = 6) const uint threads_down = 16;
layout(constant_id = 7) const uint threads_across = 8;
// Whether the tile is staged, and the depth is more than one stage.
CONSTANT(3, bool, several_stages);
// Whether an operand's neighbours in memory are steps, and how four of them can be read: see GemmAccess.
CONSTANT(8, bool, a_along_depth);
CONSTANT(9, uint, a_access);
CONSTANT(10, bool, b_along_depth);
CONSTANT(11, uint, b_access);
#include "matrix_shape.glsl"
// With cooperative matrices, how the subgroups lie over the tile.
layout(constant_id = 25) const uint subgroups_down = 1;
layout(constant_id = 26) const uint subgroups_across = 1;

const uint by_scalars = 0, by_runs = 1, by_quads = 2;

const bool staged = threads_down > 1;
const uint a_quads_in_tile = quads_down * threads_down;
const uint b_quads_in_tile = quads_across * threads_across;

uint own_part, own_batch;

// Each defines `compute_tile`.
#ifdef VARIANT_matrices
#include "gemm_matrices.glsl"
#else
#include "gemm_registers.glsl"
#endif

void main() {
  uint part = staged ? group : thread;
  if (!staged && part >= element_count) return;
  uvec2 origin;
  origin.y = take(part, tiles_across) * 4 * b_quads_in_tile;
  origin.x = take(part, tiles_down) * 4 * a_quads_in_tile;
  own_batch = take(part, batches);
  own_part = part;
  enter_batch(own_batch);
  const uint begin = part * part_depth;
#ifdef IRREGULAR_BATCHES
  const uint end = min(begin + part_depth, used_depth());
#else
  const uint end = min(begin + part_depth, depth_size);
#endif

  compute_tile(origin, begin, end);
}
