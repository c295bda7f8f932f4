#pragma once

#include <cstdint>
#include <optional>

#include <reel/nn/module.hpp>
#include <reel/ops/activation.hpp>

namespace reel::nn {

/// How a `BatchNorm` is made.
struct BatchNormOptions {
  /// Is added to the variance.
  double epsilon = 1e-5;
  /// The share of each training batch in the running statistics.
  double momentum = 0.1;
  /// Whether it learns a scale and an offset.
  bool affine = true;
};

/// Normalizes each channel of `[..., channels]`: in training by the batch's own statistics, else by their
/// running averages.
class REEL_API BatchNorm : public Module<BatchNorm> {
 public:
  /// The running statistics start as a mean of 0 and a variance of 1.
  explicit BatchNorm(std::int64_t channels, const BatchNormOptions& options = {});

  /// In training, this also updates the running statistics.
  Tensor forward(const Tensor& x, Mode mode) const;
  /// `activation` of `forward(x)`, in the same pass where it can. A `Sequential` pairs its layers so.
  Tensor activated(const Tensor& x, Mode mode, const Activation& activation) const;
  void members(Visitor& visit) override;
  /// How it was made.
  const BatchNormOptions& options() const noexcept { return options_; }

  /// The scale, `[channels]`, or undefined.
  Parameter weight;
  /// The offset, `[channels]`, or undefined.
  Parameter bias;
  /// `[channels]`.
  Variable running_mean;
  /// `[channels]`; of each batch it takes the unbiased estimate.
  Variable running_var;

 private:
  BatchNormOptions options_;
  Variable batches_;
};

/// How a `LayerNorm` is made.
struct LayerNormOptions {
  /// Is added to the variance.
  double epsilon = 1e-5;
  /// Whether it learns a scale, and with `bias` also an offset.
  bool affine = true;
  /// Whether `affine` includes an offset.
  bool bias = true;
};

/// Normalizes each sample over its last axes.
class REEL_API LayerNorm : public Module<LayerNorm> {
 public:
  /// `shape` is that of those axes: usually one number.
  explicit LayerNorm(const Shape& shape, const LayerNormOptions& options = {});

  /// From `[..., shape...]` to the same.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;
  /// The shape of the axes that it normalizes.
  const Shape& shape() const noexcept { return shape_; }
  /// What is added to the variance.
  double epsilon() const noexcept { return epsilon_; }

  /// The scale, or undefined.
  Parameter weight;
  /// The offset, or undefined.
  Parameter bias;

 private:
  Shape shape_;
  double epsilon_;
};

/// How an `RmsNorm` is made.
struct RmsNormOptions {
  /// By default the gap between 1 and the next number of the result's dtype.
  std::optional<double> epsilon{};
  /// Whether it learns a scale.
  bool affine = true;
};

/// Divides each sample by the root of its mean square over its last axes.
class REEL_API RmsNorm : public Module<RmsNorm> {
 public:
  /// `shape` is that of those axes: usually one number.
  explicit RmsNorm(const Shape& shape, const RmsNormOptions& options = {});

  /// From `[..., shape...]` to the same.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;

  /// The scale, or undefined.
  Parameter weight;

 private:
  Shape shape_;
  std::optional<double> epsilon_;
};

/// How a `GroupNorm` is made.
struct GroupNormOptions {
  /// Is added to the variance.
  double epsilon = 1e-5;
  /// Whether it learns a scale and an offset.
  bool affine = true;
};

/// Normalizes each group of neighbouring channels of each sample, over all positions. With a group for each
/// channel it is instance normalization.
class REEL_API GroupNorm : public Module<GroupNorm> {
 public:
  /// `groups` must divide `channels`.
  GroupNorm(std::int64_t groups, std::int64_t channels, const GroupNormOptions& options = {});

  /// From `[batch, ..., channels]` to the same.
  Tensor forward(const Tensor& x) const;
  /// `activation` of `forward(x)`, in the same pass where it can. A `Sequential` pairs its layers so.
  Tensor activated(const Tensor& x, Mode mode, const Activation& activation) const;
  void members(Visitor& visit) override;

  /// The scale, `[channels]`, or undefined.
  Parameter weight;
  /// The offset, `[channels]`, or undefined.
  Parameter bias;

 private:
  std::int64_t groups_;
  std::int64_t channels_;
  double epsilon_;
};

}  // namespace reel::nn
