#pragma once

#include <array>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x, mean, variance, scale?, offset?) -> (x - mean) / sqrt(variance + epsilon) * scale + offset. The last
/// four broadcast to x, each in its own way.
struct REEL_API BatchNorm {
  static constexpr std::string_view name = "batch_norm";
  double epsilon = 0.001;
  static TensorSpec infer(Inputs inputs);
  bool operator==(const BatchNorm&) const = default;
};

/// (x [..., c], scale [c]?, offset [c]?) -> (y, mean, variance, rest, r), all but y of shape [c]. There is at
/// least one sample. `rest` is what rounding took from the mean, and r = 1 / sqrt(variance + epsilon), even
/// where the variance overflows. These two only serve the gradient, and are constants to the tape.
struct REEL_API BatchNormTraining {
  static constexpr std::string_view name = "batch_norm_training";
  double epsilon = 0.001;
  static std::array<TensorSpec, 5> infer(Inputs inputs);
};

/// (dy, x, mean, variance, rest, r, scale?) -> (dx, dscale, doffset). With z = (x - mean - rest) r and n
/// samples: doffset = sum(dy), dscale = sum(dy z), and dx = scale r (dy - (doffset + z dscale) / n).
struct REEL_API BatchNormTrainingGrad {
  static constexpr std::string_view name = "batch_norm_training_grad";
  double epsilon = 0.001;
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

/// (running mean, running variance, mean, variance), all of one shape -> the first two, moved by the share
/// `momentum` towards the batch's mean, and towards its variance times `correction`.
struct REEL_API RunningStatistics {
  static constexpr std::string_view name = "running_statistics";
  double momentum = 0.1;
  double correction = 1;
  static std::array<TensorSpec, 2> infer(Inputs inputs);
};

}  // namespace reel::kernels
