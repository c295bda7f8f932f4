#pragma once

#include <array>
#include <cstdint>

#include <reel/kernel.hpp>
#include <reel/kernels/elementwise.hpp>
#include <reel/ops/activation.hpp>
#include <reel/ops/norm.hpp>

namespace reel::kernels {

/// (x [batch, ..., c], scale [c]?, offset [c]?) -> (activation(y), mean, variance, rest, r), as in
/// `BatchNormTraining`, but all four statistics are constants to the tape. A backend need not have it.
struct REEL_API ChannelNorm {
  static constexpr std::string_view name = "channel_norm";
  double epsilon = 1e-5;
  /// With 0, each channel is normalized over the whole batch, and the statistics are [c]. Otherwise each
  /// sample is normalized within so many groups of channels, and they are [batch, groups].
  std::int64_t groups = 0;
  Activation::Kind activation = Activation::Kind::none;
  double alpha = 0;

  /// The rows of the element-wise table for an activation of y and `alpha`, and for its gradient from dy, y
  /// and `alpha`.
  Formula forward_row() const;
  Formula backward_row() const;
  /// The same with ops, for any backend. Its statistics are those of the batch, or undefined.
  BatchNormResult compose(const Tensor& x, const Tensor& scale, const Tensor& offset) const;
  std::array<TensorSpec, 5> infer(Inputs inputs) const;
};

/// (dy, x, mean, variance, rest, r, scale?, offset?) -> (dx, dscale, doffset). It computes y again.
struct REEL_API ChannelNormGrad {
  static constexpr std::string_view name = "channel_norm_grad";
  ChannelNorm forward;
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

}  // namespace reel::kernels

namespace reel::detail {

/// `activation` of a batch norm in training, or with `groups` of a group norm, in one kernel where the device
/// has it. `x` is `[batch, ..., channels]`, and `groups` divides those. No gradient passes through the
/// statistics.
REEL_API BatchNormResult normalize_channels(const Tensor& x, const BatchNormOptions& options,
                                            std::int64_t groups, const Activation& activation = {});

}  // namespace reel::detail
