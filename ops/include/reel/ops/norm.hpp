#pragma once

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
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const BatchNormOptions& options = {});

/// The result of `batch_norm_training`.
struct BatchNormResult {
  Tensor y;
  /// For each channel.
  Tensor mean;
  /// For each channel, divided by the number of samples.
  Tensor variance;
};

/// `batch_norm` of `x [..., channels]` by its own statistics over all other axes, through which the gradient
/// flows too. `scale` and `offset` have one value for each channel.
BatchNormResult batch_norm_training(const Tensor& x, const BatchNormOptions& options = {});

}  // namespace reel
