#pragma once

#include <cstdint>

#include <reel/kernel.hpp>
#include <reel/kernels/window.hpp>
#include <reel/precision.hpp>

/// A convolution ties x, the filter and dy into one trilinear form. Its three kernels each solve for one of
/// them, so the gradients of each are the other two.
namespace reel::kernels {

/// The sizes of a convolution. Group g maps its `in_channels / groups` consecutive input channels to its
/// `out_channels / groups` consecutive output channels.
struct ConvGeometry {
  Window window;
  std::int64_t in_channels = 1;
  std::int64_t out_channels = 1;
  std::int64_t groups = 1;

  Shape input_shape() const { return window.input_shape(in_channels); }
  Shape output_shape() const { return window.output_shape(out_channels); }
  Shape filter_shape() const {
    return window.dims(&WindowAxis::size).concat({in_channels / groups, out_channels});
  }
  bool operator==(const ConvGeometry&) const = default;
};

/// (x, filter, bias [out_channels]?) -> y.
struct REEL_API Conv {
  static constexpr std::string_view name = "conv";
  ConvGeometry geometry;
  Precision precision = Precision::standard;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const Conv&) const = default;
};

/// (dy, filter) -> dx: the transposed convolution.
struct REEL_API ConvGradInput {
  static constexpr std::string_view name = "conv_grad_input";
  ConvGeometry geometry;
  Precision precision = Precision::standard;
  TensorSpec infer(Inputs inputs) const;
};

/// (x, dy) -> dfilter.
struct REEL_API ConvGradFilter {
  static constexpr std::string_view name = "conv_grad_filter";
  ConvGeometry geometry;
  Precision precision = Precision::standard;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
