#include "gemm.hpp"

#include <algorithm>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// A thread's sums, in fours, and the threads that share a tile. The largest stages 12.5 KiB.
struct Tile {
  std::int64_t quads_down;
  std::int64_t quads_across;
  std::int64_t threads_down;
  std::int64_t threads_across;

  std::int64_t height() const { return 4 * quads_down * threads_down; }
  std::int64_t width() const { return 4 * quads_across * threads_across; }
  std::int64_t count(const Gemm& gemm) const {
    return gemm.batches * ceil_div(gemm.m, height()) * ceil_div(gemm.n, width());
  }
};

/// How many tiles keep a device busy, and the least depth that is worth a part.
struct Appetite {
  std::int64_t tiles;
  std::int64_t depth;
};

Tile choose_tile(const Gemm& gemm, bool cooperative, const Appetite& appetite) {
  // A large tile reads less for each product, as long as there are enough to go round.
  const auto suits = [&](const Tile& tile) {
    return gemm.m >= tile.height() && gemm.n >= tile.width() &&
           tile.count(gemm) * std::max<std::int64_t>(gemm.k / (4 * appetite.depth), 1) >= appetite.tiles;
  };
  if (!cooperative) {
    constexpr Tile large{2, 2, 1, 1};
    return suits(large) ? large : Tile{1, 1, 1, 1};
  }
  if (gemm.n <= 16) return {1, 1, 32, 4};
  for (const Tile& tile : {Tile{2, 2, 16, 8}, Tile{2, 1, 16, 8}}) {
    if (suits(tile)) return tile;
  }
  return {1, 1, 16, 8};
}

/// Into how many parts the depth is split: enough to fill the device and to keep each running sum short.
std::int64_t count_parts(const Gemm& gemm, std::int64_t tiles, const Appetite& appetite, const Tensor& y) {
  const std::int64_t wanted =
      std::max(std::min(appetite.tiles / tiles, gemm.k / appetite.depth), ceil_div(gemm.k, 4096));
  const std::int64_t room =
      std::min(traits_of(y).max_binding_bytes, std::int64_t{256} << 20U) / bound_bytes(y);
  // lavapipe ends a thread's loops after 65,535 turns in all.
  return std::max({std::min(wanted, room), ceil_div(gemm.k, 32768), std::int64_t{1}});
}

}  // namespace

bool Gemm::is_thin() const noexcept {
  return m == 1 || n == 1 || (batches > 1 && n < 4) || m * n <= 16 || m * n * k <= 1024;
}

Launch& add_epilogue(Launch& launch, const kernels::Epilogue& epilogue) {
  using Kind = Activation::Kind;
  static_assert(Kind::relu == Kind{1} && Kind::relu6 == Kind{2} && Kind::leaky_relu == Kind{3} &&
                Kind::elu == Kind{5} && Kind::sigmoid == Kind{7} && Kind::tanh == Kind{8});
  return launch.parameters(epilogue.alpha).from_constant(epilogue_constant).constants(epilogue.kind);
}

void multiply(Launch& launch, const Gemm& gemm, const Tensor& bias, const Tensor& y) {
  if (gemm.dots) {
    const GemmOperand& larger = gemm.m >= gemm.n ? gemm.a : gemm.b;
    add_epilogue(launch.inputs(bias).outputs(y), gemm.epilogue)
        .parameters(Divisor{gemm.batches}, gemm.interleaved, Divisor{gemm.m}, Divisor{gemm.n});
    return launch.fold({y.size(), gemm.k, larger.along_depth && !(gemm.interleaved && gemm.batches > 1)});
  }

  const bool cooperative = traits_of(y).cooperative;
  const Appetite appetite = cooperative ? Appetite{256, 128} : Appetite{1024, 256};
  const Tile tile = choose_tile(gemm, cooperative, appetite);
  const std::int64_t part_depth = round_up(
      ceil_div(std::max<std::int64_t>(gemm.k, 1), count_parts(gemm, tile.count(gemm), appetite, y)), 16);
  const std::int64_t parts = std::max<std::int64_t>(ceil_div(gemm.k, part_depth), 1);
  const Tensor products = parts > 1 ? scratch(launch.op(), y, {{parts, y.size()}, y.dtype()}) : y;

  const std::int64_t tiles = parts * tile.count(gemm);
  const std::int64_t tiles_in_group = cooperative ? 1 : group_size;
  add_epilogue(launch.inputs(bias).outputs(products), parts > 1 ? kernels::Epilogue() : gemm.epilogue)
      .parameters(Divisor{gemm.batches}, gemm.interleaved, gemm.m, gemm.n, gemm.k, part_depth,
                  Divisor{ceil_div(gemm.m, tile.height())}, Divisor{ceil_div(gemm.n, tile.width())})
      .from_constant(4)
      .constants(tile.quads_down, tile.quads_across, tile.threads_down, tile.threads_across)
      .constants(gemm.a.along_depth, gemm.a.packed, gemm.b.along_depth, gemm.b.packed)
      .packed(packs(gemm.n, {&products, &bias}))
      .run_groups(ceil_div(tiles, tiles_in_group), tiles,
                  tiles_in_group * tile.height() * tile.width() * (2 * part_depth + Launch::element_cost));
  if (parts == 1) return;

  Launch sum(launch.op(), y, y.dtype() == DType::int32 ? spirv::gemm_parts_int : spirv::gemm_parts);
  add_epilogue(sum.inputs(products).outputs(y).parameters(y.size()), gemm.epilogue).fold({y.size(), parts});
}

}  // namespace reel::vk
