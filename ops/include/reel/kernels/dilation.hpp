#pragma once

#include <array>

#include <reel/kernel.hpp>
#include <reel/kernels/window.hpp>

namespace reel::kernels {

/// (x, filter [size..., channels]) -> (positions, weights), both int32. They name the first greatest, or
/// first NaN, `x + filter` of each window, which holds a real element: `positions` as the argmax of `MaxPool`
/// does, and `weights` as a row-major index into the filter.
struct REEL_API DilationArgmax {
  static constexpr std::string_view name = "dilation_argmax";
  Window window;
  std::array<TensorSpec, 2> infer(Inputs inputs) const;
};

}  // namespace reel::kernels
