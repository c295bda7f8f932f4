#pragma once

#include <cstdint>

#include "gemm.hpp"
#include "matrix_tiles.hpp"

namespace reel::cpu_backend {

/// The loops around a product of bfloat16 tiles. Pair p holds depth `p / pair_step * 2 pair_step + p %
/// pair_step` in its lower half, and the depth `pair_step` further on in its upper, so that packing needs no
/// shuffles. They round to the nearest, ties to even, and pad with zeros.
template <class T>
struct RoundedLoops {
  /// Packs `count` lines, of which element k of line i is `from[lines[i] + depths[k]]`, as `[tile_size,
  /// pairs]`.
  void (*pack_lines)(const T* from, const std::int64_t* lines, std::int64_t count, const std::int64_t* depths,
                     std::int64_t depth, std::int64_t pairs, std::uint32_t* to);
  /// The same as `[pairs, tile_size]`, where that element is `from[i + depths[k]]`.
  void (*pack_across)(const T* from, std::int64_t count, const std::int64_t* depths, std::int64_t depth,
                      std::int64_t pairs, std::uint32_t* to);
  /// Puts a tile's sums into the block's C, at (`row`, `column`), as the block says.
  void (*store_tile)(const GemmBlock<T>& block, const T* sums, std::int64_t row, std::int64_t column);
  /// With AVX512-BF16, which the processor may lack. Null for the other instruction sets.
  TileProduct multiply;

  template <Isa>
  static const RoundedLoops& get();
};

}  // namespace reel::cpu_backend
