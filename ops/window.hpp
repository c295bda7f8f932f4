#pragma once

#include <string_view>

#include <reel/kernels/window.hpp>
#include <reel/ops/padding.hpp>
#include <reel/tensor.hpp>

// From the options of the ops with a sliding window to what their kernels take.
namespace reel::detail {

/// A window as the user describes it: each list has one entry, or one for each spatial axis.
struct WindowRequest {
  Dims size;
  Dims strides;
  Dims dilations;
  Padding padding;
  Rounding rounding = Rounding::floor;
};

/// The geometry of `request` over `input`, which is `[batch, spatial..., channels]`.
kernels::Window plan_window(std::string_view op, const Shape& input, const WindowRequest& request);

/// The same for an op to which padding is nothing: every window must hold a real element.
kernels::Window plan_pool_window(std::string_view op, const Shape& input, const WindowRequest& request);

/// The spatial sizes of an input over which `request` gives `output`, which is `[batch, spatial...,
/// channels]`: `wanted` unless that is empty, else those that its windows cover.
Dims transposed_size(std::string_view op, const Shape& output, const WindowRequest& request,
                     const Dims& wanted);

/// The caller's layout of images: perhaps without a batch axis, perhaps with the channels first.
class ImageLayout {
 public:
  /// That of `images`, which must have `spatial_rank` spatial axes.
  ImageLayout(std::string_view op, const Shape& images, int spatial_rank,
              DataFormat format = DataFormat::channels_last);

  /// From the caller's layout to `[batch, spatial..., channels]`.
  Tensor to_kernel(const Tensor& images) const;
  /// And back.
  Tensor to_caller(Tensor images) const;
  /// The same two for shapes.
  Shape to_kernel(const Shape& images) const;
  Shape to_caller(const Shape& images) const;

 private:
  bool batched_;
  bool channels_first_;
};

}  // namespace reel::detail
