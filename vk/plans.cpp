#include "plans.hpp"

#include <algorithm>
#include <bit>

namespace reel::vk {
namespace {

/// How much parallel work fills a device.
struct OccupancyTarget {
  std::int64_t fold_threads;
  std::int64_t gemm_tiles;
  /// The least depth that is worth a part of a product.
  std::int64_t part_depth;
};

OccupancyTarget occupancy_target(const Traits& traits) {
  constexpr OccupancyTarget gpu{.fold_threads = 65536, .gemm_tiles = 256, .part_depth = 128};
  constexpr OccupancyTarget cpu{.fold_threads = 1024, .gemm_tiles = 1024, .part_depth = 256};
  return traits.cooperative ? gpu : cpu;
}

/// The threads that fold one run together: a power of two.
std::int64_t team_size(const Fold& fold, const Traits& traits) {
  constexpr std::int64_t min_terms_per_member = 4;
  // For coalesced loads where rows are neighbours in memory, a group takes at least this many rows.
  constexpr std::int64_t coalesced_rows = 8;
  if (!traits.cooperative) return 1;
  std::int64_t team = std::min(group_size, fold.length / min_terms_per_member);
  if (!fold.adjacent) {
    team = std::min({team, occupancy_target(traits).fold_threads / fold.rows,
                     group_size / std::min(fold.rows, coalesced_rows)});
  }
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(team, 1))));
}

GemmTile choose_tile(const GemmShape& shape, const Traits& traits) {
  // On a CPU a thread has a tile to itself.
  constexpr GemmTile thread_8x8{2, 2, 1, 1};
  constexpr GemmTile thread_4x4{1, 1, 1, 1};
  // On a GPU a group stages a tile in shared memory. The largest takes 12.5 KiB.
  constexpr GemmTile group_128x64{2, 2, 16, 8};
  constexpr GemmTile group_128x32{2, 1, 16, 8};
  constexpr GemmTile group_128x16{1, 1, 32, 4};
  constexpr GemmTile group_64x32{1, 1, 16, 8};
  // A split counts in favour of a large tile only if its parts are this many times the least depth.
  constexpr std::int64_t deep_part_factor = 4;

  // A large tile reads less for each product, so it is taken if it is full and there are enough of them.
  const OccupancyTarget target = occupancy_target(traits);
  const std::int64_t deep_parts = std::max<std::int64_t>(shape.k / (deep_part_factor * target.part_depth), 1);
  const auto fills_device = [&](const GemmTile& tile) {
    const bool full = shape.m >= tile.height() && shape.n >= tile.width();
    return full && tile.count(shape) * deep_parts >= target.gemm_tiles;
  };
  if (!traits.cooperative) return fills_device(thread_8x8) ? thread_8x8 : thread_4x4;
  if (shape.n <= group_128x16.width()) return group_128x16;
  if (fills_device(group_128x64)) return group_128x64;
  return fills_device(group_128x32) ? group_128x32 : group_64x32;
}

/// Into how many parts to split the depth.
std::int64_t count_parts(const GemmShape& shape, const GemmTile& tile, const Traits& traits,
                         std::int64_t result_bytes) {
  // The rounding error of a running sum grows with its length.
  constexpr std::int64_t accurate_depth = 4096;
  // lavapipe ends a thread's loops after 65,535 iterations in all.
  constexpr std::int64_t max_part_depth = 32768;
  constexpr std::int64_t max_scratch_bytes = std::int64_t{256} << 20U;

  const OccupancyTarget target = occupancy_target(traits);
  const std::int64_t for_occupancy =
      std::min(target.gemm_tiles / tile.count(shape), shape.k / target.part_depth);
  const std::int64_t wanted = std::max(for_occupancy, ceil_div(shape.k, accurate_depth));
  const std::int64_t affordable = std::min(traits.max_binding_bytes, max_scratch_bytes) / result_bytes;
  const std::int64_t required = std::max<std::int64_t>(ceil_div(shape.k, max_part_depth), 1);
  return std::max(std::min(wanted, affordable), required);
}

}  // namespace

FoldPlan plan_fold(const Fold& fold, const Traits& traits, bool merging) {
  // A thread's terms: enough that another pass is worth its dispatch, and within lavapipe's limit on loops.
  constexpr std::int64_t min_terms_in_first_gpu_pass = 32;
  constexpr std::int64_t min_terms = 256;
  constexpr std::int64_t max_terms = 4096;

  const std::int64_t team = team_size(fold, traits);
  const std::int64_t threads_per_row = ceil_div(occupancy_target(traits).fold_threads, fold.rows);
  const std::int64_t fewest = traits.cooperative && !merging ? min_terms_in_first_gpu_pass : min_terms;
  const std::int64_t terms = std::clamp(fold.length / threads_per_row, fewest, max_terms);
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(fold.length, team * terms), 1);
  return {.team = team, .run = round_up(ceil_div(fold.length, parts), team), .parts = parts};
}

bool is_thin(const GemmShape& shape) {
  constexpr std::int64_t smallest_tile_side = 4;
  constexpr std::int64_t max_trivial_products = 1024;
  const bool vector = shape.m == 1 || shape.n == 1;
  const bool narrow_batches = shape.batches > 1 && shape.n < smallest_tile_side;
  const bool few_results = shape.m * shape.n <= smallest_tile_side * smallest_tile_side;
  return vector || narrow_batches || few_results || shape.m * shape.n * shape.k <= max_trivial_products;
}

GemmPlan plan_gemm(const GemmShape& shape, const Traits& traits, std::int64_t result_bytes) {
  // The steps that spirv/common/gemm_tiles.glsl stages at a time.
  constexpr std::int64_t stage_depth = 16;
  const GemmTile tile = choose_tile(shape, traits);
  const std::int64_t depth = std::max<std::int64_t>(shape.k, 1);
  const std::int64_t part_depth =
      round_up(ceil_div(depth, count_parts(shape, tile, traits, result_bytes)), stage_depth);
  return {.tile = tile, .parts = ceil_div(depth, part_depth), .part_depth = part_depth};
}

}  // namespace reel::vk
