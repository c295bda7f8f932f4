#version 450
#extension GL_GOOGLE_include_directive : require

// Attention by a running softmax. A group owns queries, and sweeps over one part of the keys.
//
// Each part has a result and statistics of its own, which attention_merge.comp joins. A long part takes several
// dispatches, each of which goes on from what the last one stored.

#include "common/kernel.glsl"
#include "common/math.glsl"
#include "common/walk.glsl"
#include "common/attention.glsl"

// For each query, its greatest score and the sum of exp(score - greatest).
INPUT(4, earlier_statistics)
OUTPUT(5, statistics)
ACCUMULATED_OUTPUT(6, y)

uint part_keys = uint_parameter();
// Within a part.
uint sweep_begin = uint_parameter();
uint sweep_end = uint_parameter();
Divisor slices = divisor_parameter();
Divisor query_tiles = divisor_parameter();
Divisor head_count = divisor_parameter();

shared float partials[16 * own_rows * 8];

// Shares a number for each of the thread's rows with the seven others that have them.
void publish(vec4 numbers) {
  [[unroll]] for (uint h = 0; h < own_rows; ++h) partials[(16 * h + row) * 8 + lane] = numbers[h];
  barrier();
}
float published(uint h, uint by) { return partials[(16 * h + row) * 8 + by]; }

void main() {
  uint part = group;
  const uint first_column = take(part, slices) * 32 * chunks;
  const uint first_query = take(part, query_tiles) * 16 * own_rows;
  const uint head = take(part, head_count);
  enter_head(head);
  const uint own = first_query + own_rows * row;
  const uint first_result = (part * head_count.value + head) * queries;

  // Each thread of a row keeps a share of its total.
  vec4 top = vec4(-3.4028234e38), total = vec4(0);
  vec4 sums[4][4];
  [[unroll]] for (uint h = 0; h < own_rows; ++h) {
    if (sweep_begin > 0) top[h] = earlier_statistics(2 * (first_result + min(own + h, queries - 1)));
    [[unroll]] for (uint c = 0; c < chunks; ++c) sums[c][h] = vec4(0);
  }

  // Tiles that the causal mask hides altogether are left out.
  const uint seen = causal ? min(keys, first_query + 16 * own_rows + causal_offset) : keys;
  const uint end = min(part * part_keys + sweep_end, seen);
  for (uint first_key = part * part_keys + sweep_begin; first_key < end; first_key += 32) {
    vec4 weights[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
    for (uint column = 0; column < depth; column += 32) {
      STAGE_OWN(left, q_quad, first_query, column)
      STAGE_OTHER(k_quad, first_key, column)
      add_scores(weights);
    }

    vec4 greatest;
    [[unroll]] for (uint h = 0; h < own_rows; ++h) {
      [[unroll]] for (uint j = 0; j < 4; ++j) weights[h][j] = score_of(weights[h][j], own + h, first_key + 4 * lane + j);
      greatest[h] = max(max(weights[h].x, weights[h].y), max(weights[h].z, weights[h].w));
    }
    publish(greatest);
    [[unroll]] for (uint h = 0; h < own_rows; ++h) {
      float new_top = top[h];
      [[unroll]] for (uint by = 0; by < 8; ++by) new_top = max(new_top, published(h, by));
      const float fading = bounded_exp(top[h] - new_top);
      [[unroll]] for (uint j = 0; j < 4; ++j) weights[h][j] = bounded_exp(weights[h][j] - new_top);
      total[h] = total[h] * fading + dot(weights[h], vec4(1));
      weights[h] *= kept(head, own + h, first_key + 4 * lane);
      [[unroll]] for (uint c = 0; c < chunks; ++c) sums[c][h] *= fading;
      top[h] = new_top;
    }

    stage_weights(weights);
    [[unroll]] for (uint c = 0; c < chunks; ++c) {
      STAGE_OTHER(v_quad, first_key, first_column + 32 * c)
      add_weighted(sums[c]);
    }
  }

  publish(total);
  [[unroll]] for (uint h = 0; h < own_rows; ++h) {
    if (own + h >= queries) continue;
    const uint result = first_result + own + h;
    float earlier_weight = 0;
    if (sweep_begin > 0) earlier_weight = earlier_statistics(2 * result + 1) * bounded_exp(earlier_statistics(2 * result) - top[h]);
    float denominator = earlier_weight;
    [[unroll]] for (uint by = 0; by < 8; ++by) denominator += published(h, by);
    [[unroll]] for (uint c = 0; c < chunks; ++c) {
      const uint column = first_column + 32 * c + 4 * lane;
      if (column >= width) continue;
      vec4 sum = sums[c][h];
      if (sweep_begin > 0) sum += earlier_weight * y_four(result * width + column, width - column);
      set_y_four(result * width + column, width - column, denominator != 0 ? sum / denominator : sum);
    }
    if (first_column + lane == 0) {
      set_statistics(2 * result, top[h]);
      set_statistics(2 * result + 1, denominator);
    }
  }
}
