#include "plans.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace reel::vk {
namespace {

/// Beyond this, a kernel would rather leave some of the device idle than keep more partial results.
constexpr std::int64_t max_scratch_bytes = std::int64_t{256} << 20U;
constexpr std::int64_t attention_threads_down = 16;

// On a GPU a group stages a tile in shared memory. These are for any shape, the largest first.
constexpr std::array group_tiles{GemmTile{2, 2, 16, 16}, GemmTile{2, 2, 16, 8}, GemmTile{2, 1, 8, 16},
                                 GemmTile{1, 1, 16, 8}};

// How much parallel work fills the device.
std::int64_t wanted_threads(const Traits& traits) { return traits.sizes.units * traits.sizes.fold_threads; }
std::int64_t wanted_tiles(const Traits& traits) { return traits.sizes.units * traits.sizes.tiles; }

std::int64_t power_of_two_within(std::int64_t most) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(most, 1))));
}

/// The threads that fold one run together: a power of two.
std::int64_t team_size(const Fold& fold, const Traits& traits) {
  constexpr std::int64_t min_terms_per_member = 4;
  // For coalesced loads where rows are neighbours in memory, a group takes at least this many rows.
  constexpr std::int64_t coalesced_rows = 8;
  if (!traits.cooperative) return 1;
  std::int64_t team = std::min(group_size, fold.length / min_terms_per_member);
  if (!fold.adjacent) {
    team = std::min(
        {team, wanted_threads(traits) / fold.rows, group_size / std::min(fold.rows, coalesced_rows)});
  }
  return power_of_two_within(team);
}

GemmTile choose_tile(const GemmShape& shape, const Traits& traits) {
  // On a CPU a thread has a tile to itself.
  constexpr GemmTile thread_8x8{2, 2, 1, 1};
  constexpr GemmTile thread_4x4{1, 1, 1, 1};
  // For few columns.
  constexpr GemmTile group_128x32{2, 1, 16, 8};
  constexpr GemmTile group_128x16{1, 1, 32, 4};
  // A split counts in favour of a large tile only if its parts are this many times the least depth.
  constexpr std::int64_t deep_part_factor = 4;

  // A large tile reads less for each product, so it is taken if it is full and there are enough of them.
  const std::int64_t deep_parts =
      std::max<std::int64_t>(shape.k / (deep_part_factor * traits.sizes.part_depth), 1);
  const auto fills_device = [&](const GemmTile& tile) {
    const bool full = shape.m >= tile.height() && shape.n >= tile.width();
    return full && tile.height() * tile.width() <= traits.sizes.tile &&
           tile.count(shape) * deep_parts >= wanted_tiles(traits);
  };
  if (!traits.cooperative) return fills_device(thread_8x8) ? thread_8x8 : thread_4x4;
  if (shape.n <= group_128x16.width()) return group_128x16;
  if (const auto* tile = std::ranges::find_if(group_tiles, fills_device); tile != group_tiles.end())
    return *tile;
  return fills_device(group_128x32) ? group_128x32 : group_tiles.back();
}

/// Into how many parts to split the depth.
std::int64_t count_parts(const GemmShape& shape, const GemmTile& tile, const Traits& traits,
                         std::int64_t result_bytes) {
  // The rounding error of a running sum grows with its length.
  constexpr std::int64_t accurate_depth = 4096;
  // lavapipe ends a thread's loops after 65,535 iterations in all.
  constexpr std::int64_t max_part_depth = 32768;

  const std::int64_t for_occupancy =
      std::min(wanted_tiles(traits) / tile.count(shape), shape.k / traits.sizes.part_depth);
  const std::int64_t wanted = std::max(for_occupancy, ceil_div(shape.k, accurate_depth));
  const std::int64_t affordable = std::min(traits.max_binding_bytes, max_scratch_bytes) / result_bytes;
  const std::int64_t required = std::max<std::int64_t>(ceil_div(shape.k, max_part_depth), 1);
  return std::max(std::min(wanted, affordable), required);
}

/// The rows of a thread in a tile of attention. Fewer are taken if they cover `count`, or give the device
/// more to do.
std::int64_t count_own_rows(std::int64_t count, std::int64_t heads, const Traits& traits) {
  constexpr std::int64_t least_for_occupancy = 2;
  std::int64_t rows = traits.sizes.attention_rows / attention_threads_down;
  const auto is_too_many = [&] {
    const std::int64_t tile = rows * attention_threads_down;
    return 2 * count <= tile ||
           (rows > least_for_occupancy && heads * ceil_div(count, tile) < traits.sizes.units);
  };
  while (rows > 1 && is_too_many()) rows /= 2;
  return rows;
}

/// A plan but for its parts. A tile of scores takes `products` of 32 steps, and `each_chunk` more for each
/// chunk.
AttentionPlan tile_attention(std::int64_t own_count, std::int64_t heads, std::int64_t columns,
                             std::int64_t max_chunks, std::int64_t products, std::int64_t each_chunk,
                             const Traits& traits) {
  // In one dispatch of a group. This bounds its work and the length of its sums, and keeps within the 65,535
  // turns that lavapipe allows a thread's loops.
  constexpr std::int64_t max_products = 2048;
  constexpr std::int64_t max_tiles = 128;
  const std::int64_t own_rows = count_own_rows(own_count, heads, traits);
  const std::int64_t slices = ceil_div(columns, attention_tile * max_chunks);
  const std::int64_t chunks = ceil_div(columns, attention_tile * slices);
  products += each_chunk * chunks;
  return {.own_rows = own_rows,
          .chunks = chunks,
          .own_tiles = ceil_div(own_count, own_rows * attention_threads_down),
          .slices = slices,
          .parts = 1,
          .sweep = attention_tile * std::clamp<std::int64_t>(max_products / products, 1, max_tiles),
          .row_cost = 4 * own_rows * attention_threads_down * attention_tile * products};
}

/// Enough parts of `groups` each to fill the device, but at most `most`, and each with a result of
/// `elements`.
std::int64_t count_attention_parts(std::int64_t groups, std::int64_t most, std::int64_t elements,
                                   const Traits& traits) {
  const std::int64_t affordable = std::min(traits.max_binding_bytes, max_scratch_bytes) / (4 * elements);
  const std::int64_t wanted = traits.sizes.units * traits.sizes.attention_tiles / groups;
  return std::max<std::int64_t>(std::min({wanted, most, affordable}), 1);
}

}  // namespace

FoldPlan plan_fold(const Fold& fold, const Traits& traits, bool merging) {
  // A thread's terms: enough that another pass is worth its dispatch, and within lavapipe's limit on loops.
  constexpr std::int64_t min_terms_in_first_gpu_pass = 32;
  constexpr std::int64_t min_terms = 256;
  constexpr std::int64_t max_terms = 4096;

  const std::int64_t team = team_size(fold, traits);
  const std::int64_t threads_per_row = ceil_div(wanted_threads(traits), fold.rows);
  const std::int64_t fewest = traits.cooperative && !merging ? min_terms_in_first_gpu_pass : min_terms;
  const std::int64_t terms = std::clamp(fold.length / threads_per_row, fewest, max_terms);
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(fold.length, team * terms), 1);
  const std::int64_t run = round_up(ceil_div(fold.length, parts), team);
  // Each number of loads is a pipeline of its own, so it is all or one.
  const std::int64_t loads = run / team >= traits.sizes.fold_loads ? traits.sizes.fold_loads : 1;
  return {.team = team, .run = run, .parts = parts, .loads = loads};
}

bool is_thin(const GemmShape& shape) {
  constexpr std::int64_t smallest_tile_side = 4;
  constexpr std::int64_t max_trivial_products = 1024;
  const bool vector = shape.m == 1 || shape.n == 1;
  const bool narrow_batches = shape.batches > 1 && shape.n < smallest_tile_side;
  const bool few_results = shape.m * shape.n <= smallest_tile_side * smallest_tile_side;
  return vector || narrow_batches || few_results || shape.m * shape.n * shape.k <= max_trivial_products;
}

std::int64_t largest_tile(std::int64_t results, std::int64_t threads, std::int64_t shared_bytes) {
  constexpr std::int64_t line_bytes = (stage_depth + 4) * 4;
  for (const GemmTile& tile : group_tiles) {
    if (tile.height() * tile.width() <= results && tile.threads() <= threads &&
        (tile.height() + tile.width()) * line_bytes <= shared_bytes)
      return tile.height() * tile.width();
  }
  return results;
}

SubgroupGrid arrange_subgroups(const GemmTile& tile, const MatrixShape& units) {
  const std::int64_t subgroups = tile.threads() / units.subgroup_size;
  const auto loads = [&](const SubgroupGrid& grid) {
    return tile.height() / grid.down + tile.width() / grid.across;
  };
  SubgroupGrid best;
  for (std::int64_t down = 1; down <= subgroups; down *= 2) {
    const SubgroupGrid grid{down, subgroups / down};
    const bool fits =
        tile.height() % (grid.down * units.m) == 0 && tile.width() % (grid.across * units.n) == 0;
    if (fits && (best.down == 0 || loads(grid) < loads(best))) best = grid;
  }
  return best;
}

GemmPlan plan_gemm(const GemmShape& shape, const Traits& traits, std::int64_t result_bytes) {
  const GemmTile tile = choose_tile(shape, traits);
  const std::int64_t depth = std::max<std::int64_t>(shape.k, 1);
  const std::int64_t part_depth =
      round_up(ceil_div(depth, count_parts(shape, tile, traits, result_bytes)), stage_depth);
  return {.tile = tile, .parts = ceil_div(depth, part_depth), .part_depth = part_depth};
}

AttentionPlan plan_attention(const AttentionShape& shape, const Traits& traits) {
  constexpr std::int64_t max_chunks = 4;
  // A part of fewer keys is not worth merging.
  constexpr std::int64_t least_part_keys = 128;
  AttentionPlan plan = tile_attention(shape.queries, shape.heads, shape.width, max_chunks,
                                      ceil_div(shape.depth, attention_tile), 1, traits);
  plan.parts = count_attention_parts(shape.heads * plan.own_tiles * plan.slices, shape.keys / least_part_keys,
                                     shape.heads * shape.queries * (shape.width + 2), traits);
  return plan;
}

AttentionPlan plan_attention_grad(const AttentionShape& shape, const Traits& traits) {
  constexpr std::int64_t max_chunks = 2;
  AttentionPlan plan = tile_attention(
      shape.keys, shape.heads, std::max(shape.depth, shape.width), max_chunks,
      ceil_div(shape.depth, attention_tile) + ceil_div(shape.width, attention_tile), 3, traits);
  plan.parts = count_attention_parts(shape.heads * plan.slices, plan.own_tiles,
                                     shape.heads * shape.queries * shape.depth, traits);
  return plan;
}

}  // namespace reel::vk
