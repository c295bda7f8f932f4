#pragma once

#include <cstdint>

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
  /// What becomes of a last window that does not fit.
  Rounding rounding = Rounding::floor;
  /// Where the input and the result have their channels.
  DataFormat format = DataFormat::channels_last;
};

/// The greatest element of each window of `x [batch, length, channels]`, or NaN if there is one. The first of
/// several gets the gradient. The batch axis may be left out, here and below.
REEL_API Tensor max_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, height, width, channels]`.
REEL_API Tensor max_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, depth, height, width, channels]`.
REEL_API Tensor max_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options = {});

/// Within what the index of a maximum counts elements: row-major, in the input's format.
enum class ArgmaxScope : std::uint8_t {
  channel,  ///< One channel of one image: `y * width + x`, as in PyTorch.
  image,    ///< One image: with the channels last, `(y * width + x) * channels + c`, as in TensorFlow.js.
  batch,    ///< The whole input.
};

/// The maxima of a pool, and where they came from.
struct MaxPoolResult {
  /// The maxima.
  Tensor values;
  /// int32, in the shape of `values`. The first of several maxima is named.
  Tensor indices;
};

/// `max_pool1d`, and the index of each maximum.
REEL_API MaxPoolResult max_pool1d_with_argmax(const Tensor& x, const Dims& size,
                                              const PoolOptions& options = {},
                                              ArgmaxScope scope = ArgmaxScope::image);
/// `max_pool2d`, and the index of each maximum.
REEL_API MaxPoolResult max_pool2d_with_argmax(const Tensor& x, const Dims& size,
                                              const PoolOptions& options = {},
                                              ArgmaxScope scope = ArgmaxScope::image);
/// `max_pool3d`, and the index of each maximum.
REEL_API MaxPoolResult max_pool3d_with_argmax(const Tensor& x, const Dims& size,
                                              const PoolOptions& options = {},
                                              ArgmaxScope scope = ArgmaxScope::image);

/// The mean of the real elements of each window of `x [batch, length, channels]`.
REEL_API Tensor avg_pool1d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, height, width, channels]`.
REEL_API Tensor avg_pool2d(const Tensor& x, const Dims& size, const PoolOptions& options = {});
/// The same for `x [batch, depth, height, width, channels]`.
REEL_API Tensor avg_pool3d(const Tensor& x, const Dims& size, const PoolOptions& options = {});

}  // namespace reel
