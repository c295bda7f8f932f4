#pragma once

#include <cstdint>

#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How a filter moves over its input. A single number serves for all spatial axes.
struct ConvOptions {
  Dims strides = 1;
  /// Zeros.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Added to the result: one value for each output channel, or anything else that broadcasts to it.
  Tensor bias{};
  Rounding rounding = Rounding::floor;
  DataFormat format = DataFormat::channels_last;
};

/// The cross-correlation of `x [batch, length, in]` with `filter [size, in / groups, out]`. The batch axis
/// may be left out, here and below.
Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The cross-correlation of `x [batch, height, width, in]` with `filter [height, width, in / groups, out]`.
Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The cross-correlation of `x [batch, depth, height, width, in]` with
/// `filter [depth, height, width, in / groups, out]`.
Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});

}  // namespace reel
