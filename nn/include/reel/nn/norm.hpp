#pragma once

#include <cstdint>

#include <reel/nn/module.hpp>

namespace reel::nn {

/// How a `BatchNorm` is made.
struct BatchNormOptions {
  double epsilon = 1e-5;
  /// The share of each training batch in the running statistics.
  double momentum = 0.1;
  /// Whether it learns a scale and an offset.
  bool affine = true;
};

/// Normalizes each channel of `[..., channels]`: in training by the batch's own statistics, else by their
/// running averages.
class BatchNorm : public Module<BatchNorm> {
 public:
  explicit BatchNorm(std::int64_t channels, const BatchNormOptions& options = {});

  /// In training, this also updates the running statistics.
  Tensor forward(const Tensor& x, Mode mode) const;
  void members(Visitor& visit) override;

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
  double epsilon = 1e-5;
  /// Whether it learns a scale, and with `bias` also an offset.
  bool affine = true;
  bool bias = true;
};

/// Normalizes each sample over its last axes.
class LayerNorm : public Module<LayerNorm> {
 public:
  /// `shape` is that of those axes: usually one number.
  explicit LayerNorm(const Shape& shape, const LayerNormOptions& options = {});

  /// From `[..., shape...]` to the same.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;

  /// The scale, or undefined.
  Parameter weight;
  /// The offset, or undefined.
  Parameter bias;

 private:
  Shape shape_;
  double epsilon_;
};

}  // namespace reel::nn
