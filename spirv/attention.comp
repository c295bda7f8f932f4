#version 450
#extension GL_GOOGLE_include_directive : require

// Attention and each of its gradients, a tile of scores at a time: the scores exist only in registers and shared
// memory. A group owns 32 rows of the result, queries or keys, and sweeps over the other of the two:
//
//   result   own   other   second factors   weights                             times
//   y        q     k       -, v             p kept, by a running softmax        v
//   dq       q     k       dy, v            p (kept dy v^T - delta) scale       k
//   dk       k     q       v, dy            the same, transposed                q
//   dv       k     q       -, dy            p kept, transposed                  dy
//
// `kept` is the factor of dropout: 0, or 1 / (1 - rate).
//
// A long sweep is cut into several dispatches, each of which adds to what the last one stored. So a sum has three
// levels, the tile, the dispatch and the sweep, and its rounding error grows slowly with the length.

#include "common/kernel.glsl"
#include "common/math.glsl"
#include "common/walk.glsl"

// The factors of the scores; those of dy v^T, in the same orientation; and the bias, by query and key.
INPUT(0, own)
INPUT(1, other)
INPUT(2, own_second)
INPUT(3, other_second)
INPUT(4, bias)
// For each query, its greatest score and the sum of exp(score - greatest); and its dy . y.
INPUT(5, statistics)
INPUT(6, deltas)
INPUT(7, earlier)
OUTPUT(8, result)
OUTPUT(9, new_statistics)

uint own_count = uint_parameter();
uint other_count = uint_parameter();
uint sweep_begin = uint_parameter();
uint sweep_end = uint_parameter();
uint depth = uint_parameter();
uint second_depth = uint_parameter();
uint width = uint_parameter();
float scale = float_parameter();
bool causal = bool_parameter();
uint causal_offset = uint_parameter();
uint threshold = uint_parameter();
float keep_factor = float_parameter();
#include "common/philox.glsl"
Divisor own_tiles = divisor_parameter();
Divisor width_slices = divisor_parameter();

const uint for_y = 0, for_dq = 1, for_dk = 2, for_dv = 3;
CONSTANT(0, uint, mode);
// How many times 32 columns of the result a group has.
layout(constant_id = 1) const uint chunks = 1;
CONSTANT(2, bool, drops);
const bool owns_queries = mode == for_y || mode == for_dq;

// An operand's strides between rows and between columns, and where this head's matrix starts.
struct Matrix {
  uint row_stride;
  uint column_stride;
  uint first;
};
Matrix matrix_parameter() { return Matrix(uint_parameter(), uint_parameter(), 0); }
Matrix own_matrix = matrix_parameter(), other_matrix = matrix_parameter();
Matrix own_second_matrix = matrix_parameter(), other_second_matrix = matrix_parameter(), bias_matrix = matrix_parameter();
WALK(3, heads, 5);

// Tiles of 32 x 32. The odd pitch spreads a column over the banks.
const uint pitch = 9;
shared vec4 left[32 * pitch];
shared vec4 right[32 * pitch];
shared float partials[32 * 8];

// A thread has rows `row` and `row + 16` of a tile. Of the scores it has columns `lane + 8 j`, and of the result
// the four from `4 lane` on.
uint row = gl_LocalInvocationID.x / 8;
uint lane = gl_LocalInvocationID.x % 8;

// Copies the tile at (first_row, first_column) of a matrix to shared memory, with zeros beyond its size.
#define STAGE(tile, tensor, first_row, rows, first_column, columns)                                      \
  [[unroll]] for (uint r = row; r < 32; r += 16) {                                                       \
    vec4 quad = vec4(0);                                                                                 \
    const uint start = tensor##_matrix.first + (first_row + r) * tensor##_matrix.row_stride;                   \
    [[unroll]] for (uint j = 0; j < 4; ++j) {                                                            \
      const uint column = first_column + 4 * lane + j;                                                   \
      if (first_row + r < rows && column < columns) quad[j] = tensor(start + column * tensor##_matrix.column_stride); \
    }                                                                                                    \
    tile[r * pitch + lane] = quad;                                                                       \
  }

// Adds this thread's share of left right^T.
void add_products(inout vec4 sums[2]) {
  barrier();
  for (uint quad = 0; quad < 8; ++quad) {
    const vec4 upper = left[row * pitch + quad], lower = left[(row + 16) * pitch + quad];
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      const vec4 column = right[(lane + 8 * j) * pitch + quad];
      sums[0][j] += dot(upper, column);
      sums[1][j] += dot(lower, column);
    }
  }
  barrier();
}

// Shares a number for each of the thread's rows with the seven others that have them. Call `barrier` before reading.
void publish(vec2 numbers) {
  partials[row * 8 + lane] = numbers.x;
  partials[(row + 16) * 8 + lane] = numbers.y;
}
vec2 published(uint by) { return vec2(partials[row * 8 + by], partials[(row + 16) * 8 + by]); }

float greatest(vec4 v) { return max(max(v.x, v.y), max(v.z, v.w)); }

// The factor of dropout for a row of all heads' weights. A weight's number may need more than 32 bits.
float kept(uint query, uint key_number) {
  if (!drops) return 1;
  uint high, low, carry;
  umulExtended(query, owns_queries ? other_count : own_count, high, low);
  low = uaddCarry(low, key_number, carry);
  high += carry;
  return philox(uvec2(low >> 2 | high << 30, high >> 2))[low & 3] >> 8 >= threshold ? keep_factor : 0;
}

void main() {
  uint head = group;
  const uint first_column = take(head, width_slices) * 32 * chunks;
  const uint first_own = take(head, own_tiles) * 32;
  own_matrix.first = locate(heads, head, 0);
  other_matrix.first = locate(heads, head, 1);
  own_second_matrix.first = locate(heads, head, 2);
  other_second_matrix.first = locate(heads, head, 3);
  bias_matrix.first = locate(heads, head, 4);
  const uint first_query = head * (owns_queries ? own_count : other_count);

  // The running softmax. Each thread of a row keeps a share of its total.
  vec2 top = vec2(-3.4028234e38), total = vec2(0);
  vec4 sums[2][4];
  [[unroll]] for (uint h = 0; h < 2; ++h) {
    const uint mine = first_own + row + 16 * h;
    if (mode == for_y && sweep_begin > 0 && mine < own_count) top[h] = statistics(2 * (first_query + mine));
    [[unroll]] for (uint c = 0; c < chunks; ++c) sums[h][c] = vec4(0);
  }

  // Tiles that the causal mask hides altogether are left out.
  const uint begin = causal && !owns_queries ? max(sweep_begin, first_own - min(first_own, causal_offset)) : sweep_begin;
  const uint end = causal && owns_queries ? min(sweep_end, first_own + 32 + causal_offset) : sweep_end;
  for (uint first_other = begin; first_other < end; first_other += 32) {
    vec4 scores[2] = {vec4(0), vec4(0)}, slopes[2] = {vec4(0), vec4(0)};
    for (uint k = 0; k < depth; k += 32) {
      STAGE(left, own, first_own, own_count, k, depth)
      STAGE(right, other, first_other, other_count, k, depth)
      add_products(scores);
    }
    for (uint k = 0; (mode == for_dq || mode == for_dk) && k < second_depth; k += 32) {
      STAGE(left, own_second, first_own, own_count, k, second_depth)
      STAGE(right, other_second, first_other, other_count, k, second_depth)
      add_products(slopes);
    }

    vec4 factors[2];
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      const uint h = i / 4, j = i % 4;
      const uint mine = first_own + row + 16 * h, theirs = first_other + lane + 8 * j;
      const uint query = owns_queries ? mine : theirs, key_number = owns_queries ? theirs : mine;
      bool seen = mine < own_count && theirs < other_count && (!causal || key_number <= query + causal_offset);
      precise float weight = scale * scores[h][j];
      if (bias_given && seen) {
        const float term = bias(bias_matrix.first + query * bias_matrix.row_stride + key_number * bias_matrix.column_stride);
        seen = floatBitsToUint(term) != floatBitsToUint(-INFINITY);
        weight += term;
      }
      factors[h][j] = kept(first_query + query, key_number);
      if (mode == for_y) {
        if (!seen) weight = -INFINITY;
      } else if (seen) {
        const uint at = first_query + query;
        weight = exp(weight - statistics(2 * at)) / statistics(2 * at + 1);
        weight *= mode == for_dv ? factors[h][j] : scale * (factors[h][j] * slopes[h][j] - deltas(at));
      } else {
        weight = 0;
      }
      scores[h][j] = weight;
    }

    if (mode == for_y) {
      publish(vec2(greatest(scores[0]), greatest(scores[1])));
      barrier();
      vec2 new_top = top;
      [[unroll]] for (uint by = 0; by < 8; ++by) new_top = max(new_top, published(by));
      [[unroll]] for (uint h = 0; h < 2; ++h) {
        // The bound keeps infinities from exp, which drivers need not handle.
        const float fading = exp(max(top[h] - new_top[h], -200));
        const vec4 gaps = scores[h] - new_top[h];
        scores[h] = exp(mix(gaps, vec4(-200), lessThan(gaps, vec4(-200))));
        total[h] = total[h] * fading + dot(scores[h], vec4(1));
        scores[h] *= factors[h];
        [[unroll]] for (uint c = 0; c < chunks; ++c) sums[h][c] *= fading;
      }
      top = new_top;
    }

    // Quad `lane` of a row of weights goes with rows `lane + 8 j` of what they multiply.
    left[row * pitch + lane] = scores[0];
    left[(row + 16) * pitch + lane] = scores[1];
    [[unroll]] for (uint c = 0; c < chunks; ++c) {
      if (mode == for_dq || mode == for_dk) {
        STAGE(right, other, first_other, other_count, first_column + 32 * c, width)
      } else {
        STAGE(right, other_second, first_other, other_count, first_column + 32 * c, width)
      }
      barrier();
      vec4 tile_sums[2] = {vec4(0), vec4(0)};
      for (uint quad = 0; quad < 8; ++quad) {
        const vec4 upper = left[row * pitch + quad], lower = left[(row + 16) * pitch + quad];
        [[unroll]] for (uint j = 0; j < 4; ++j) {
          const vec4 line = right[(quad + 8 * j) * pitch + lane];
          tile_sums[0] = fma(vec4(upper[j]), line, tile_sums[0]);
          tile_sums[1] = fma(vec4(lower[j]), line, tile_sums[1]);
        }
      }
      [[unroll]] for (uint h = 0; h < 2; ++h) sums[h][c] += tile_sums[h];
      barrier();
    }
  }

  if (mode == for_y) {
    publish(total);
    barrier();
    total = vec2(0);
    [[unroll]] for (uint by = 0; by < 8; ++by) total += published(by);
  }
  [[unroll]] for (uint h = 0; h < 2; ++h) {
    const uint mine = first_own + row + 16 * h;
    const bool resumes = sweep_begin > 0 && mine < own_count;
    float earlier_weight = 1;
    if (mode == for_y && resumes) {
      const uint at = 2 * (first_query + mine);
      earlier_weight = statistics(at + 1) * exp(max(statistics(at) - top[h], -200));
      total[h] += earlier_weight;
    }
    [[unroll]] for (uint i = 0; i < 4 * chunks; ++i) {
      const uint column = first_column + i / 4 * 32 + 4 * lane + i % 4;
      if (mine >= own_count || column >= width) continue;
      const uint at = (head * own_count + mine) * width + column;
      const float sum = sums[h][i / 4][i % 4] + (resumes ? earlier_weight * earlier(at) : 0);
      set_result(at, mode == for_y && total[h] != 0 ? sum / total[h] : sum);
    }
    if (mode == for_y && mine < own_count && first_column + lane == 0) {
      set_new_statistics(2 * (first_query + mine), top[h]);
      set_new_statistics(2 * (first_query + mine) + 1, total[h]);
    }
  }
}
