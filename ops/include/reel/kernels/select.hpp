#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x [rows, ...]) -> for each row, the int32 index of the first that equals it. A row with NaN is its own
/// first.
struct REEL_API FirstEqual {
  static constexpr std::string_view name = "first_equal";
  static TensorSpec infer(Inputs inputs);
};

}  // namespace reel::kernels
