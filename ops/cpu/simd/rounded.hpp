#pragma once

#include <cstdint>

#include "gemm.hpp"

namespace reel::cpu_backend {

/// The loops around a product in bfloat16. Its operands are made of *pairs*: words of the size of a T, with
/// depth 2p in the lower half and 2p + 1 in the upper. Rounding is to the nearest, ties to even, and fills
/// whole registers. The loops for AVX-512 need AVX512-BF16.
template <class T>
struct RoundedLoops {
  /// Rounds `length` values that are `step` apart from each `from + lines[i]`, to the depths from `first` on
  /// of the pairs at `to + i * pitch`.
  void (*round_lines)(const T* from, const std::int64_t* lines, std::int64_t count, std::int64_t length,
                      std::int64_t step, T* to, std::int64_t first, std::int64_t pitch);
  /// Makes `to[p * pitch + i]` pair p of line i, for `i < count`, whose depth k is `from[depths[k] + i *
  /// step]`. An odd depth ends in a zero.
  void (*round_across)(const T* from, const std::int64_t* depths, std::int64_t depth, std::int64_t count,
                       std::int64_t step, T* to, std::int64_t pitch);
  /// Puts a square of sums into the block's C, at (`row`, `column`), as the block says.
  void (*store_tile)(const GemmBlock<T>& block, const T* sums, std::int64_t side, std::int64_t row,
                     std::int64_t column);

  template <Isa>
  static const RoundedLoops& get();
};

}  // namespace reel::cpu_backend
