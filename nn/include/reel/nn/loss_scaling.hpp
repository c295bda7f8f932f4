#pragma once

#include <cstdint>
#include <span>

#include <reel/tensor.hpp>

namespace reel::nn {

/// Dynamic loss scaling, which keeps small gradients from vanishing in products of `Precision::float16`.
///
/// `minimize` multiplies the loss by a scale, and divides the gradients by it. A step whose gradients are not
/// all finite changes no variable, and lowers the scale. All that is decided on the device, so no step waits
/// for it; schedules and bias corrections therefore count a skipped step too.
struct LossScaling {
  /// The first scale.
  double initial = 65536;
  /// What it is multiplied by after `growth_interval` finite steps in a row: at least 1.
  double growth = 2;
  /// What it is multiplied by after a step that is not finite: between 0 and 1.
  double backoff = 0.5;
  /// See `growth`.
  std::int64_t growth_interval = 2000;
};

}  // namespace reel::nn

namespace reel::detail {

/// The state of `nn::LossScaling`: two float32 scalars, which follow the gradients to their device.
struct LossScaler {
  explicit LossScaler(const nn::LossScaling& given);

  /// The gradient that flows into `loss`.
  Tensor seed_for(const Tensor& loss);
  Tensor unscaled(Tensor gradient) const;
  /// Gives whether all of `gradients` are finite, as a bool scalar, and adjusts the scale. Undefined if they
  /// all are.
  Tensor judge(std::span<const Tensor> gradients);

  nn::LossScaling options;
  Tensor scale;
  /// The finite steps since the scale last changed.
  Tensor streak;
};

}  // namespace reel::detail
