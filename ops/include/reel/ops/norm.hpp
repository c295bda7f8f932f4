#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

namespace reel {

/// What batch normalization does after centring and dividing.
struct BatchNormOptions {
  /// Multiplies the result; 1 if absent.
  Tensor scale{};
  /// Is added last; 0 if absent.
  Tensor offset{};
  /// Is added to the variance.
  double epsilon = 0.001;
};

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, with a gradient for each of the five. `mean`,
/// `variance`, `scale` and `offset` must have one rank, and each must broadcast to the shape of `x`.
REEL_API Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           const BatchNormOptions& options = {});

/// The result of `batch_norm_training`.
struct BatchNormResult {
  /// The normalized input.
  Tensor y;
  /// For each channel.
  Tensor mean;
  /// For each channel, divided by the number of samples.
  Tensor variance;
};

/// `batch_norm` of `x [..., channels]` by its own statistics over all other axes, through which the gradient
/// flows too. `scale` and `offset` have one value for each channel.
REEL_API BatchNormResult batch_norm_training(const Tensor& x, const BatchNormOptions& options = {});

/// What `layer_norm` and `rms_norm` normalize over, and what they do afterwards.
struct LayerNormOptions {
  /// Multiplies the result; 1 if absent. It has the shape of the normalized axes.
  Tensor scale{};
  /// Is added last; 0 if absent. It has that shape too.
  Tensor offset{};
  /// Is added under the square root.
  double epsilon = 1e-5;
  /// The first normalized axis. All later ones are normalized with it.
  int axis = -1;
};

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, with the statistics of the last axes.
REEL_API Tensor layer_norm(const Tensor& x, const LayerNormOptions& options = {});
/// `x / sqrt(mean(x^2) + epsilon) * scale + offset`, with the mean over the last axes.
REEL_API Tensor rms_norm(const Tensor& x, const LayerNormOptions& options = {});

/// The constants of `local_response_normalization`.
struct LocalResponseOptions {
  /// How many channels on either side count.
  std::int64_t depth_radius = 5;
  /// Is added to the scaled sum.
  double bias = 1;
  /// Not divided by the window's size, unlike PyTorch's.
  double alpha = 1;
  /// The power of the divisor.
  double beta = 0.5;
};

/// `x / (bias + alpha * sum(x^2))^beta` for `x [..., channels]`, with the sum over nearby channels.
REEL_API Tensor local_response_normalization(const Tensor& x, const LocalResponseOptions& options = {});

}  // namespace reel
