#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <reel/nn/module.hpp>
#include <reel/ops/activation.hpp>
#include <reel/ops/padding.hpp>

namespace reel::nn {

/// How a convolution layer is made. See `reel::ConvOptions`.
struct ConvOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// Zeros around the input.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Whether it learns a number to add to each output channel.
  bool bias = true;
};

template <int Rank>
class DepthwiseConv;

/// A convolution over `Rank` spatial axes, channels last.
template <int Rank>
class REEL_API Conv : public Module<Conv<Rank>> {
 public:
  /// `size` is the filter's: one number, or one for each axis. Parameters are drawn evenly from within one
  /// over the root of the number of inputs that each output sees.
  Conv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
       const ConvOptions& options = {});

  /// From `[batch, spatial..., in_channels]` to `[batch, spatial..., out_channels]`.
  Tensor forward(const Tensor& x) const;
  /// `activation` of `forward(x)`, in the same pass where it can. A `Sequential` pairs its layers so.
  Tensor activated(const Tensor& x, Mode mode, const Activation& activation) const;
  void members(Visitor& visit) override;
  /// How it was made.
  const ConvOptions& options() const noexcept { return options_; }

  /// `[out_channels, in_channels / groups, size...]`, as in PyTorch.
  Parameter weight;
  /// `[out_channels]`, or undefined.
  Parameter bias;

 private:
  friend class DepthwiseConv<Rank>;
  Conv(std::string_view name, std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
       const ConvOptions& options);

  std::string_view name_;
  ConvOptions options_;
};

/// Over `[batch, length, channels]`.
using Conv1d = Conv<1>;
/// Over `[batch, height, width, channels]`.
using Conv2d = Conv<2>;
/// Over `[batch, depth, height, width, channels]`.
using Conv3d = Conv<3>;

/// How a depthwise or separable convolution is made.
struct DepthwiseConvOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// Zeros around the input.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// The number of filters for each input channel.
  std::int64_t multiplier = 1;
  /// Whether it learns a number to add to each output channel.
  bool bias = true;
};

/// A convolution that filters each channel on its own: a `Conv` with a group for each, whose weight is
/// `[channels * multiplier, 1, size...]`.
template <int Rank>
class REEL_API DepthwiseConv : public Conv<Rank> {
 public:
  /// `size` is the filter's: one number, or one for each axis.
  DepthwiseConv(std::int64_t channels, const Dims& size, const DepthwiseConvOptions& options = {});

  /// A deep copy, with variables of its own.
  DepthwiseConv clone() const { return DepthwiseConv(Conv<Rank>::clone()); }

 private:
  explicit DepthwiseConv(Conv<Rank>&& conv) noexcept : Conv<Rank>(std::move(conv)) {}
};

/// Over `[batch, length, channels]`.
using DepthwiseConv1d = DepthwiseConv<1>;
/// Over `[batch, height, width, channels]`.
using DepthwiseConv2d = DepthwiseConv<2>;
/// Over `[batch, depth, height, width, channels]`.
using DepthwiseConv3d = DepthwiseConv<3>;

/// A depthwise convolution, and then one of size 1 that mixes the channels and adds the bias.
template <int Rank>
class REEL_API SeparableConv : public Module<SeparableConv<Rank>> {
 public:
  /// `size` is the depthwise filter's: one number, or one for each axis.
  SeparableConv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                const DepthwiseConvOptions& options = {});

  /// From `[batch, spatial..., in_channels]` to `[batch, spatial..., out_channels]`.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;

  /// The first step.
  DepthwiseConv<Rank> depthwise;
  /// The second step.
  Conv<Rank> pointwise;
};

/// Over `[batch, length, channels]`.
using SeparableConv1d = SeparableConv<1>;
/// Over `[batch, height, width, channels]`.
using SeparableConv2d = SeparableConv<2>;
/// Over `[batch, depth, height, width, channels]`.
using SeparableConv3d = SeparableConv<3>;

/// How a transposed convolution is made. See `reel::ConvTransposeOptions`.
struct ConvTransposeOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// What is cut from the edges of the result. With `Padding::same()` its size is `input * stride`.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Whether it learns a number to add to each output channel.
  bool bias = true;
  /// How much longer the result is at the end of each axis: less than the stride.
  Dims output_padding = 0;
};

/// The adjoint of a convolution, whose strides enlarge the input.
template <int Rank>
class REEL_API ConvTranspose : public Module<ConvTranspose<Rank>> {
 public:
  /// `size` is the filter's: one number, or one for each axis.
  ConvTranspose(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                const ConvTransposeOptions& options = {});

  /// From `[batch, spatial..., in_channels]` to `[batch, spatial..., out_channels]`.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;
  /// How it was made.
  const ConvTransposeOptions& options() const noexcept { return options_; }

  /// `[in_channels, out_channels / groups, size...]`, as in PyTorch.
  Parameter weight;
  /// `[out_channels]`, or undefined.
  Parameter bias;

 private:
  ConvTransposeOptions options_;
  /// Along each axis, the result's size less `input * stride`.
  Dims margins_;
};

/// Over `[batch, length, channels]`.
using ConvTranspose1d = ConvTranspose<1>;
/// Over `[batch, height, width, channels]`.
using ConvTranspose2d = ConvTranspose<2>;
/// Over `[batch, depth, height, width, channels]`.
using ConvTranspose3d = ConvTranspose<3>;

}  // namespace reel::nn
