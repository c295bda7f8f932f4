#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

/// In the order of these kernels, all NaNs are equal and follow infinity, and -0 equals 0.
namespace reel::kernels {

/// (x [..., n]) -> the int32 indices [..., count] of the first elements of each row in a stable sort.
struct REEL_API ArgSort {
  static constexpr std::string_view name = "argsort";
  std::int64_t count = 0;
  bool descending = false;
  TensorSpec infer(Inputs inputs) const;
};

/// (sorted [..., n], values [..., m]) -> for each value, how many elements of its row come before it, as
/// int32. A `sorted` of rank 1 is the row of every value.
struct REEL_API SearchSorted {
  static constexpr std::string_view name = "searchsorted";
  /// Whether equal elements count.
  bool right = false;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
