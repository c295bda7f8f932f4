#pragma once

#include <cstdint>

#include <reel/ops/activation.hpp>
#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How a filter moves over its input. A single number serves for all spatial axes.
struct ConvOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// Zeros.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Added to the result, to which it must broadcast. A vector runs along the channels in either format.
  Tensor bias{};
  /// What becomes of a last window that does not fit.
  Rounding rounding = Rounding::floor;
  /// Where the input and the result have their channels.
  DataFormat format = DataFormat::channels_last;
  /// Applied after the bias.
  Activation activation{};
};

/// The cross-correlation of `x [batch, length, in]` with `filter [size, in / groups, out]`. The batch axis
/// may be left out, here and below.
REEL_API Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The cross-correlation of `x [batch, height, width, in]` with `filter [height, width, in / groups, out]`.
REEL_API Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The cross-correlation of `x [batch, depth, height, width, in]` with
/// `filter [depth, height, width, in / groups, out]`.
REEL_API Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});

/// Each channel of `x [batch, length, in]` under filters of its own, `filter [size, in, multiplier]`. Output
/// channel `c * multiplier + m` comes from input channel c. `groups` must be left at 1.
REEL_API Tensor depthwise_conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The same with `filter [height, width, in, multiplier]`.
REEL_API Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});
/// The same with `filter [depth, height, width, in, multiplier]`.
REEL_API Tensor depthwise_conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {});

/// A depthwise convolution with `depthwise [size, in, multiplier]`, whose channels are then mixed by
/// `pointwise [1, in * multiplier, out]`. The bias and the activation follow the second step.
REEL_API Tensor separable_conv1d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                                 const ConvOptions& options = {});
/// The same with `depthwise [height, width, in, multiplier]` and `pointwise [1, 1, in * multiplier, out]`.
REEL_API Tensor separable_conv2d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                                 const ConvOptions& options = {});
/// The same with three spatial axes.
REEL_API Tensor separable_conv3d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                                 const ConvOptions& options = {});

/// What a transposed convolution takes. The members are those of `ConvOptions`, and describe the convolution
/// that leads from the result back to the input. They are listed again because a designated initializer
/// cannot name those of a base.
struct ConvTransposeOptions {
  /// How far the filter moves from one output to the next.
  Dims strides = 1;
  /// What is cut from the edges of the result.
  Padding padding = Padding::valid();
  /// The distance between the filter's taps.
  Dims dilations = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Added to the result, to which it must broadcast.
  Tensor bias{};
  /// What becomes of a last window that does not fit.
  Rounding rounding = Rounding::floor;
  /// Where the input and the result have their channels.
  DataFormat format = DataFormat::channels_last;
  /// Applied after the bias.
  Activation activation{};
  /// The spatial sizes of the result, since a stride maps several to one. By default `input * stride` for
  /// `Padding::same()`, and else the size that the windows cover exactly.
  Dims output_size{};
};

/// The adjoint of `conv1d`: each element of `x [batch, length, in]` adds a copy of
/// `filter [size, out / groups, in]` to the result.
REEL_API Tensor conv1d_transpose(const Tensor& x, const Tensor& filter,
                                 const ConvTransposeOptions& options = {});
/// The adjoint of `conv2d`, with `filter [height, width, out / groups, in]`.
REEL_API Tensor conv2d_transpose(const Tensor& x, const Tensor& filter,
                                 const ConvTransposeOptions& options = {});
/// The adjoint of `conv3d`, with `filter [depth, height, width, out / groups, in]`.
REEL_API Tensor conv3d_transpose(const Tensor& x, const Tensor& filter,
                                 const ConvTransposeOptions& options = {});

/// The gradient of an input of shape `input`, when `dy` flows into its convolution with `filter`, whose rank
/// tells the number of spatial axes. The bias plays no part, and an activation is refused.
REEL_API Tensor conv_grad_input(const Tensor& dy, const Tensor& filter, const Shape& input,
                                const ConvOptions& options = {});
/// The gradient of a filter of shape `filter`, in the same manner.
REEL_API Tensor conv_grad_filter(const Tensor& x, const Tensor& dy, const Shape& filter,
                                 const ConvOptions& options = {});

}  // namespace reel
