#version 450
#extension GL_GOOGLE_include_directive : require

// The three gradients of attention, in five products. With p the weights, `kept` the factors of dropout and
// s = p (kept dy v^T - delta) scale:
//
//   dv = (p kept)^T dy        dk = s^T q        dq = s k
//
// A group owns keys, and sweeps over the queries. The groups of one head each add to a copy of dq of their own, so
// that no sum needs atomics, and later dispatches bring them further keys.

#include "common/kernel.glsl"
#include "common/math.glsl"
#include "common/walk.glsl"
#include "common/attention.glsl"

INPUT(4, dy)
// For each query, those of attention.comp; and dy . y.
INPUT(5, statistics)
INPUT(6, deltas)
ACCUMULATED_OUTPUT(7, dq)
ACCUMULATED_OUTPUT(8, dk)
ACCUMULATED_OUTPUT(9, dv)
Matrix dy_matrix = matrix_parameter();
QUADS_OF(dy, queries, width)

// The tile of keys of the first copy, and the queries of this dispatch.
uint first_tile = uint_parameter();
uint sweep_begin = uint_parameter();
uint sweep_end = uint_parameter();
Divisor slices = divisor_parameter();
Divisor head_count = divisor_parameter();

// Of dq, a thread has four queries and four of 64 columns.
uint dq_query = gl_LocalInvocationID.x / 16 * 4;
uint dq_column = gl_LocalInvocationID.x % 16 * 4;

// Adds s k, where `left` has s^T.
#ifdef VARIANT_matrices
void add_query_gradients(uint first_key, uint first_column, inout vec4 sums[4]) {
  [[unroll]] for (uint c = 0; c < chunks; ++c) {
    STAGE_OWN(right, k_quad, first_key, first_column + 32 * c)
    multiply_tiles(32, 16 * own_rows, true, false);
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      if (dq_column / 32 == c) sums[j] += products[(dq_query + j) * product_pitch + lane];
    }
  }
}
#else
// The keys pass through `right` 16 at a time.
void add_query_gradients(uint first_key, uint first_column, inout vec4 sums[4]) {
  const uint wide_pitch = 17;
  for (uint h = 0; h < own_rows; ++h) {
    [[unroll]] for (uint c = 0; c < chunks; ++c) {
      right[row * wide_pitch + 8 * c + lane] = k_quad(first_key + own_rows * row + h, first_column + 32 * c + 4 * lane);
    }
    barrier();
    for (uint lines = 0; lines < 16; lines += 4) {
      [[unroll]] for (uint line = lines, i = 0; i < 4; ++i, ++line) {
        const vec4 weights = left[(16 * h + line) * pitch + dq_query / 4];
        const vec4 values = right[line * wide_pitch + dq_column / 4 % (8 * chunks)];
        [[unroll]] for (uint j = 0; j < 4; ++j) sums[j] = fma(vec4(weights[j]), values, sums[j]);
      }
    }
    barrier();
  }
}
#endif

#define ADD_TO(tensor, r, column, columns, sum, resumes)                           \
  if (column < columns) {                                                          \
    const uint at = (r) * columns + column;                                        \
    set_##tensor##_four(at, columns - column, resumes ? tensor##_four(at, columns - column) + sum : sum); \
  }

void main() {
  uint copy = group;
  const uint first_column = take(copy, slices) * 32 * chunks;
  const uint head = take(copy, head_count);
  enter_head(head);
  dy_matrix.first = locate(heads, head, 4);
  const uint first_key = (first_tile + copy) * 16 * own_rows;
  const uint own = first_key + own_rows * row;

  vec4 dk_sums[2][4], dv_sums[2][4];
  [[unroll]] for (uint i = 0; i < 8; ++i) dk_sums[i / 4][i % 4] = dv_sums[i / 4][i % 4] = vec4(0);

  // Tiles that the causal mask hides altogether are left out, unless their zeros are the first of a copy.
  const uint first_seeing = causal ? (first_key - min(first_key, causal_offset)) / 32 * 32 : 0;
  for (uint first_query = first_tile == 0 ? sweep_begin : max(sweep_begin, first_seeing); first_query < sweep_end; first_query += 32) {
    vec4 dq_sums[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
    if (first_query >= first_seeing) {
      vec4 weights[4] = {vec4(0), vec4(0), vec4(0), vec4(0)}, slopes[4] = weights;
      for (uint column = 0; column < depth; column += 32) {
        STAGE_OWN(left, k_quad, first_key, column)
        STAGE_OTHER(q_quad, first_query, column)
        add_scores(weights);
      }
      for (uint column = 0; column < width; column += 32) {
        STAGE_OWN(left, v_quad, first_key, column)
        STAGE_OTHER(dy_quad, first_query, column)
        add_scores(slopes);
      }

      [[unroll]] for (uint j = 0; j < 4; ++j) {
        const uint query = first_query + 4 * lane + j;
        const uint at = head * queries + min(query, queries - 1);
        const float top = statistics(2 * at), inverse_total = 1 / statistics(2 * at + 1), delta = deltas(at);
        const vec4 factors = kept(head, query, own);
        [[unroll]] for (uint h = 0; h < own_rows; ++h) {
          const float score = score_of(weights[h][j], query, own + h);
          const bool seen = floatBitsToUint(score) != floatBitsToUint(-INFINITY);
          const float p = bounded_exp(score - top) * inverse_total;
          weights[h][j] = seen ? p * factors[h] : 0;
          slopes[h][j] = seen ? p * scale * (factors[h] * slopes[h][j] - delta) : 0;
        }
      }

      stage_weights(weights);
      [[unroll]] for (uint c = 0; c < chunks; ++c) {
        STAGE_OTHER(dy_quad, first_query, first_column + 32 * c)
        add_weighted(dv_sums[c]);
      }
      stage_weights(slopes);
      [[unroll]] for (uint c = 0; c < chunks; ++c) {
        STAGE_OTHER(q_quad, first_query, first_column + 32 * c)
        add_weighted(dk_sums[c]);
      }
      add_query_gradients(first_key, first_column, dq_sums);
    }
    const uint column = first_column + dq_column;
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      const uint query = first_query + dq_query + j;
      if (query >= queries || dq_column >= 32 * chunks) continue;
      ADD_TO(dq, (copy * head_count.value + head) * queries + query, column, depth, dq_sums[j], first_tile > 0)
    }
  }

  [[unroll]] for (uint i = 0; i < chunks * own_rows; ++i) {
    const uint c = i / own_rows, h = i % own_rows, column = first_column + 32 * c + 4 * lane;
    if (own + h >= keys) continue;
    ADD_TO(dk, head * keys + own + h, column, depth, dk_sums[c][h], sweep_begin > 0)
    ADD_TO(dv, head * keys + own + h, column, width, dv_sums[c][h], sweep_begin > 0)
  }
}
