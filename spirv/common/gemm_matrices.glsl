// A tile of gemm_tiles.glsl whose sums are cooperative matrices. Operands are rounded to float16 as they are staged,
// and each subgroup has a block of the tile.

#include "gemm_staged.glsl"
#include "gemm_result.glsl"

const uint matrices_down = 4 * a_quads_in_tile / (subgroups_down * matrix_rows);
const uint matrices_across = 4 * b_quads_in_tile / (subgroups_across * matrix_columns);

Sums sums[matrices_down * matrices_across];
// Where this subgroup's block begins in the tile.
uvec2 block = uvec2(gl_SubgroupID / subgroups_across * matrices_down * matrix_rows,
                    gl_SubgroupID % subgroups_across * matrices_across * matrix_columns);

// Reads the matrix that begins at a row or column and at a step of the stage.
#define LOAD(matrix, operand, outer, step, along, across)                                              \
  if (operand##_along_depth) {                                                                         \
    coopMatLoad(matrix, operand##_stage, (outer) * operand##_pitch + step / 4, operand##_pitch, along); \
  } else {                                                                                             \
    coopMatLoad(matrix, operand##_stage, step * operand##_pitch + (outer) / 4, operand##_pitch, across); \
  }

void multiply_stage() {
  [[unroll]] for (uint step = 0; step < stage_depth; step += matrix_depth) {
    Right right[matrices_across];
    [[unroll]] for (uint j = 0; j < matrices_across; ++j) {
      LOAD(right[j], b, block.y + j * matrix_columns, step, gl_CooperativeMatrixLayoutColumnMajor, gl_CooperativeMatrixLayoutRowMajor)
    }
    [[unroll]] for (uint i = 0; i < matrices_down; ++i) {
      Left left;
      LOAD(left, a, block.x + i * matrix_rows, step, gl_CooperativeMatrixLayoutRowMajor, gl_CooperativeMatrixLayoutColumnMajor)
      [[unroll]] for (uint j = 0; j < matrices_across; ++j) {
        sums[i * matrices_across + j] = coopMatMulAdd(left, right[j], sums[i * matrices_across + j]);
      }
    }
  }
}

// Which thread has which sum of a matrix is the driver's secret, so each passes through here to the epilogue.
const uint matrix_size = matrix_rows * matrix_columns;
shared float finished[subgroups_down * subgroups_across * matrix_size];

void compute_tile(uvec2 origin, uint begin, uint end) {
  [[unroll]] for (uint i = 0; i < matrices_down * matrices_across; ++i) sums[i] = Sums(0);
  multiply_together(origin, begin, end);

  const uint own = gl_SubgroupID * matrix_size;
  for (uint i = 0; i < matrices_down * matrices_across; ++i) {
    const uvec2 corner = origin + block + uvec2(i / matrices_across * matrix_rows, i % matrices_across * matrix_columns);
    // An index that is not constant would move the sums out of the registers.
    [[unroll]] for (uint k = 0; k < matrices_down * matrices_across; ++k) {
      if (k == i) coopMatStore(sums[k], finished, own, matrix_columns, gl_CooperativeMatrixLayoutRowMajor);
    }
    barrier();
    for (uint at = gl_SubgroupInvocationID * lanes; at < matrix_size; at += gl_SubgroupSize * lanes) {
      const uint place = place_of(corner.x + at / matrix_columns, corner.y + at % matrix_columns);
      const uint column = column_of(corner.y + at % matrix_columns);
      vec4 sum = vec4(0);
      [[unroll]] for (uint lane = 0; lane < lanes; ++lane) sum[lane] = finished[own + at + lane];
      if (place != nowhere) set_y_lanes(place, apply_epilogue(sum + bias_of(column), column, place));
    }
    barrier();
  }
}
