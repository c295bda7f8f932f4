#pragma once

#include <reel/nn/stateless.hpp>
#include <reel/ops/pool.hpp>

namespace reel::nn {

/// The greatest element of each window over `Rank` spatial axes.
template <int Rank>
class REEL_API MaxPool : public StatelessModule<MaxPool<Rank>> {
 public:
  /// `size` is the window's: one number, or one for each axis.
  explicit MaxPool(const Dims& size, const PoolOptions& options = {}) : size_(size), options_(options) {}
  /// Pools `x [batch, spatial..., channels]`.
  Tensor forward(const Tensor& x) const;
  /// The window's size, as it was given.
  const Dims& size() const noexcept { return size_; }
  /// How it was made.
  const PoolOptions& options() const noexcept { return options_; }

 private:
  Dims size_;
  PoolOptions options_;
};

/// Over `[batch, length, channels]`.
using MaxPool1d = MaxPool<1>;
/// Over `[batch, height, width, channels]`.
using MaxPool2d = MaxPool<2>;
/// Over `[batch, depth, height, width, channels]`.
using MaxPool3d = MaxPool<3>;

/// How an average pool's window moves. See `reel::PoolOptions`.
struct AvgPoolOptions {
  /// By default the window's size.
  Dims strides{};
  /// What lies around the input: see `count_padding`.
  Padding padding = Padding::valid();
  /// What becomes of a last window that does not fit.
  Rounding rounding = Rounding::floor;
  /// Whether padding of given amounts counts as zeros, as in PyTorch. That of `Padding::same()` never does.
  bool count_padding = true;
};

/// The mean of each window over `Rank` spatial axes.
template <int Rank>
class REEL_API AvgPool : public StatelessModule<AvgPool<Rank>> {
 public:
  /// `size` is the window's: one number, or one for each axis.
  explicit AvgPool(const Dims& size, const AvgPoolOptions& options = {}) : size_(size), options_(options) {}
  /// Pools `x [batch, spatial..., channels]`.
  Tensor forward(const Tensor& x) const;
  /// The window's size, as it was given.
  const Dims& size() const noexcept { return size_; }
  /// How it was made.
  const AvgPoolOptions& options() const noexcept { return options_; }

 private:
  Dims size_;
  AvgPoolOptions options_;
};

/// Over `[batch, length, channels]`.
using AvgPool1d = AvgPool<1>;
/// Over `[batch, height, width, channels]`.
using AvgPool2d = AvgPool<2>;
/// Over `[batch, depth, height, width, channels]`.
using AvgPool3d = AvgPool<3>;

/// The greatest element of each channel.
class REEL_API GlobalMaxPool : public StatelessModule<GlobalMaxPool> {
 public:
  /// From `[batch, spatial..., channels]` to `[batch, channels]`.
  static Tensor forward(const Tensor& x);
};

/// The mean of each channel.
class REEL_API GlobalAvgPool : public StatelessModule<GlobalAvgPool> {
 public:
  /// From `[batch, spatial..., channels]` to `[batch, channels]`.
  static Tensor forward(const Tensor& x);
};

}  // namespace reel::nn
