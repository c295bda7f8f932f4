#pragma once

#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How the filter of `dilation2d` moves over its input. A single number serves for both spatial axes.
struct DilationOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// Padding takes no part in a maximum.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// What becomes of a last window that does not fit.
  Rounding rounding = Rounding::floor;
  /// Where the input and the result have their channels.
  DataFormat format = DataFormat::channels_last;
};

/// Grey-scale dilation: the maximum of `x + filter` over each window, for `x [batch, height, width,
/// channels]` and `filter [height, width, channels]`. The first of several maxima gets the gradient. The
/// batch axis may be left out.
REEL_API Tensor dilation2d(const Tensor& x, const Tensor& filter, const DilationOptions& options = {});

}  // namespace reel
