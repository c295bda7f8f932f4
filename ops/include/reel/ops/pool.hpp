#pragma once

#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How a pool's window moves over its input. A single number serves for all spatial axes.
struct PoolOptions {
  /// By default the window's size.
  Dims strides{};
  /// Padding takes no part in a maximum or an average.
  Padding padding = Padding::valid();
  /// The distance between the window's taps.
  Dims dilations = 1;
  Rounding rounding = Rounding::floor;
  DataFormat format = DataFormat::channels_last;
};

/// The greatest element of each window of `x [batch, length, channels]`, or NaN if there is one. The first of
/// several gets the gradient. The batch axis may be left out, here and below.
Tensor max_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, height, width, channels]`.
Tensor max_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, depth, height, width, channels]`.
Tensor max_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options = {});

/// The mean of the real elements of each window of `x [batch, length, channels]`.
Tensor avg_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, height, width, channels]`.
Tensor avg_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, depth, height, width, channels]`.
Tensor avg_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options = {});

}  // namespace reel
