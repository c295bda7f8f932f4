#pragma once

#include <cstdint>

#include "dispatch.hpp"

// How folds and products share out their work. A plan depends only on sizes and on the device's traits, and
// fixes the order of every sum.
namespace reel::vk {

/// The shape of the work of a shader that ends in spirv/common/fold.glsl.
struct Fold {
  /// How many results there are, and how many terms go into each.
  std::int64_t rows = 0;
  std::int64_t length = 0;
  /// Whether the terms of one result are neighbours in memory, rather than those of neighbouring results.
  bool adjacent = false;
  /// Whether the shader's `spread` follows.
  bool spreads = false;
};

/// One pass of a fold takes each row in `parts` runs of `run` terms, each of which `team` threads fold
/// together, `loads` at a time.
struct FoldPlan {
  std::int64_t team;
  std::int64_t run;
  std::int64_t parts;
  std::int64_t loads;
};

/// There is at least one row. A pass is `merging` if its terms are the parts of an earlier one.
FoldPlan plan_fold(const Fold& fold, const Traits& traits, bool merging);

/// The steps that spirv/common/gemm_staged.glsl stages at a time.
inline constexpr std::int64_t stage_depth = 16;

/// A batch of products [m, k] x [k, n].
struct GemmShape {
  std::int64_t batches = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// Whether tiles would be mostly empty, or not worth compiling, so that dot products serve better.
bool is_thin(const GemmShape& shape);

/// A thread's sums, in fours, and the threads that share a tile.
struct GemmTile {
  std::int64_t quads_down;
  std::int64_t quads_across;
  std::int64_t threads_down;
  std::int64_t threads_across;

  std::int64_t height() const { return 4 * quads_down * threads_down; }
  std::int64_t width() const { return 4 * quads_across * threads_across; }
  std::int64_t threads() const { return threads_down * threads_across; }
  /// How many cover the results.
  std::int64_t count(const GemmShape& shape) const {
    return shape.batches * ceil_div(shape.m, height()) * ceil_div(shape.n, width());
  }
};

/// The results in the largest tile of at most `results` that suits these limits on a group.
std::int64_t largest_tile(std::int64_t results, std::int64_t threads, std::int64_t shared_bytes);

/// How the subgroups of a group lie over its tile, each with a block of whole matrices. All 0 if they cannot.
struct SubgroupGrid {
  std::int64_t down = 0;
  std::int64_t across = 0;
};

/// The one in which a subgroup loads the fewest matrices.
SubgroupGrid arrange_subgroups(const GemmTile& tile, const MatrixShape& units);

/// A tiled product whose depth is split into `parts` of `part_depth` steps (split-K). Each has its own
/// result.
struct GemmPlan {
  GemmTile tile;
  std::int64_t parts;
  std::int64_t part_depth;
};

/// The result is not empty, and binding it takes `result_bytes`.
GemmPlan plan_gemm(const GemmShape& shape, const Traits& traits, std::int64_t result_bytes);

/// The other rows, and the columns, that attention takes at a time.
inline constexpr std::int64_t attention_tile = 32;

/// How attention or its gradient goes through the scores of some heads. A group owns `16 own_rows` queries or
/// keys, and `32 chunks` columns of the results. See spirv/common/attention.glsl.
struct AttentionPlan {
  std::int64_t own_rows;
  std::int64_t chunks;
  /// How many tiles cover the own rows, and how many slices the columns.
  std::int64_t own_tiles;
  std::int64_t slices;
  /// Forward, the parts of the keys; backward, the copies of dq. Each has groups of its own.
  std::int64_t parts;
  /// The most other rows that one dispatch sweeps over: a multiple of 32.
  std::int64_t sweep;
  /// A group's work for each of those.
  std::int64_t row_cost;
};

struct AttentionShape {
  std::int64_t heads = 0;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t depth = 0;
  std::int64_t width = 0;
};

/// No size is 0.
AttentionPlan plan_attention(const AttentionShape& shape, const Traits& traits);
AttentionPlan plan_attention_grad(const AttentionShape& shape, const Traits& traits);

}  // namespace reel::vk
