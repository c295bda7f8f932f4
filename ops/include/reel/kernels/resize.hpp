#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// Which input pixel each output pixel copies along one axis, in exact integer arithmetic. Sizes are below
/// 2^30.
struct NearestAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t scale = 1;
  std::int64_t shift = 0;
  std::int64_t divisor = 1;

  /// The input pixel that output pixel `i` copies. It never decreases with `i`, and is always in range.
  constexpr std::int64_t source(std::int64_t i) const noexcept { return (i * scale + shift) / divisor; }

  /// The first output pixel whose source is `pixel` or later; `output` if there is none.
  constexpr std::int64_t first_target(std::int64_t pixel) const noexcept {
    const std::int64_t needed = pixel * divisor - shift;
    if (needed <= 0) return 0;
    const std::int64_t first = scale == 0 ? output : (needed + scale - 1) / scale;
    return first < output ? first : output;
  }
};

/// (images [batch, height.input, width.input, channels]) -> [batch, height.output, width.output, channels].
struct REEL_API ResizeNearest {
  static constexpr std::string_view name = "resize_nearest";
  NearestAxis height;
  NearestAxis width;
  TensorSpec infer(Inputs inputs) const;
};

/// (dy) -> dimages: the exact adjoint of `ResizeNearest`. Each input pixel sums the box of its copies.
struct REEL_API ResizeNearestGrad {
  static constexpr std::string_view name = "resize_nearest_grad";
  NearestAxis height;
  NearestAxis width;
  TensorSpec infer(Inputs inputs) const;
};

/// Where each output pixel samples along one axis, in exact integer arithmetic. Sizes are below 2^30.
struct LinearAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t scale = 1;
  std::int64_t shift = 0;
  std::int64_t divisor = 1;

  /// `divisor` times the position of output pixel `i`, held within the input. It never decreases with `i`.
  constexpr std::int64_t position(std::int64_t i) const noexcept {
    const std::int64_t free = i * scale + shift;
    const std::int64_t last = (input - 1) * divisor;
    return free < 0 ? 0 : free < last ? free : last;
  }
};

/// (images [batch, height.input, width.input, channels]) -> [batch, height.output, width.output, channels].
/// Along each axis, an input pixel at distance d < 1 from the sample has the weight 1 - d.
struct REEL_API ResizeBilinear {
  static constexpr std::string_view name = "resize_bilinear";
  LinearAxis height;
  LinearAxis width;
  TensorSpec infer(Inputs inputs) const;
};

/// (dy) -> dimages: the adjoint of `ResizeBilinear`.
struct REEL_API ResizeBilinearGrad {
  static constexpr std::string_view name = "resize_bilinear_grad";
  LinearAxis height;
  LinearAxis width;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
