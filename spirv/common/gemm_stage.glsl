// Stages one operand of gemm_staged.glsl, which OF(name) stands for. Its vectors lie in shared memory as they do in the
// tensor, so neighbouring threads read neighbouring memory and nothing is transposed:
//
//   along the depth   a line for each row or column, of its four vectors of steps. For registers, member i of every
//                     four rows comes before member i + 1
//   across it         a line for each step, of a vector for each four rows or columns

// Padding spreads the lines over the banks. A cooperative matrix needs them to start on 16 bytes.
const uint OF(_pitch) = for_matrices ? (OF(_along_depth) ? 4 : OF(_quads_in_tile)) + 2 : OF(_along_depth) ? 5 : OF(_quads_in_tile);
const uint OF(_vectors_in_stage) = stage_depth * OF(_quads_in_tile);
// Each thread has at most four.
const uint OF(_loads) = (OF(_vectors_in_stage) + group_size - 1) / group_size;
shared Staged OF(_stage)[staged ? (OF(_along_depth) ? 4 * OF(_quads_in_tile) : stage_depth) * OF(_pitch) : 1];

// This thread's rows or columns: one for each load along the depth, and else the four of every load.
ivec4 OF(_own)[4];
T4 OF(_fetched)[4];
// A bit for each of their elements that is to be zero.
uint OF(_missing);

// The first row or column that the four from `first` on stand for.
uint OF(_quad_start)(uint first, uint size) {
  return staged && !OF(_along_depth) && OF(_access) != by_scalars ? min(first, size - 4) : first;
}

// One beyond the matrix repeats an earlier one, and is never stored.
void OF(_prepare)(uint origin, uint size) {
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const uint line = (gl_LocalInvocationID.x + i * group_size) / 4;
    const uint along = origin + (for_matrices ? line : line % OF(_quads_in_tile) * 4 + line / OF(_quads_in_tile) % 4);
    const uint across = OF(_quad_start)(origin + gl_LocalInvocationID.x % OF(_quads_in_tile) * 4, size) + i;
    OF(_own)[i] = OF(_outer)(min(OF(_along_depth) ? along : across, size - 1));
  }
}

// Starts to load the stage from step k on.
void OF(_fetch)(uint k, uint end, bool whole) {
  OF(_missing) = 0;
  [[unroll]] for (uint load = 0; load < OF(_loads); ++load) {
    const uint first = k + (OF(_along_depth) ? gl_LocalInvocationID.x % 4 * 4
                                             : (gl_LocalInvocationID.x + load * group_size) / OF(_quads_in_tile) % stage_depth);
    uint start = 0;
    bool run_is_there = false;
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      uint step, at;
      const bool counts = step_at(first + (OF(_along_depth) ? j : 0), end, whole, step);
      if (OF(_access) == by_scalars) {
        const bool there = OF(_locate)(OF(_own)[OF(_along_depth) ? load : j], OF(_depth)(step), at) && counts;
        OF(_fetched)[load][j] = SCALAR(there ? at : 0);
        OF(_missing) |= there ? 0 : 1u << (4 * load + j);
        continue;
      }
      const bool in_part = OF(_along_depth) && OF(_access) == by_runs;
      if (j == 0) {
        run_is_there = OF(_locate)(OF(_own)[OF(_along_depth) ? load : 0], OF(_depth)(step), at) && (in_part || counts);
        start = run_is_there ? at : 0;
        if (OF(_access) == by_quads) OF(_fetched)[load] = QUAD(start);
      }
      // Compilers join these into one load where the hardware needs no alignment.
      if (OF(_access) == by_runs) OF(_fetched)[load][j] = SCALAR(start + j);
      if (j == 0 || in_part) OF(_missing) |= run_is_there && counts ? 0 : 1u << (4 * load + j);
    }
  }
}

// Writes what was fetched to shared memory.
void OF(_publish)() {
  const bool by_element = OF(_access) == by_scalars || (OF(_along_depth) && OF(_access) == by_runs);
  [[unroll]] for (uint load = 0; load < OF(_loads); ++load) {
    T4 values = OF(_fetched)[load];
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      values[j] = (OF(_missing) & 1u << (4 * load + (by_element ? j : 0))) != 0 ? T(0) : values[j];
    }
    const uint vector = gl_LocalInvocationID.x + load * group_size;
    if (OF(_vectors_in_stage) >= group_size || vector < OF(_vectors_in_stage)) {
      const uint in_line = OF(_along_depth) ? 4 : OF(_quads_in_tile);
      OF(_stage)[vector / in_line * OF(_pitch) + vector % in_line] = Staged(values);
    }
  }
}

#undef OF
#undef SCALAR
#undef QUAD
