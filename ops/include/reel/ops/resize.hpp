#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// Where a resize takes its samples. Without either flag, output pixel i samples `i * in / out`. The two
/// flags exclude each other.
struct ResizeOptions {
  /// The centres of the corner pixels coincide: `i * (in - 1) / (out - 1)`.
  bool align_corners = false;
  /// The outer edges coincide: pixel centres lie at `i + 0.5`.
  bool half_pixel_centers = false;
};

/// `images [batch, height, width, channels]`, of any dtype, resized to `size`, a height and a width, by
/// copying the nearest pixel. The batch axis may be left out.
REEL_API Tensor resize_nearest(const Tensor& images, const Dims& size, const ResizeOptions& options = {});

/// The adjoint of resizing images of height and width `size` to those of `dy`: each pixel is the sum of its
/// copies.
REEL_API Tensor resize_nearest_grad(const Tensor& dy, const Dims& size, const ResizeOptions& options = {});

/// `images`, laid out as for `resize_nearest`, resized by blending the four pixels around each sample.
/// Integers, uint8 included, become `default_float()`. Shrinking does not smooth first.
REEL_API Tensor resize_bilinear(const Tensor& images, const Dims& size, const ResizeOptions& options = {});

/// The adjoint of `resize_bilinear` from the height and width `size` to those of `dy`.
REEL_API Tensor resize_bilinear_grad(const Tensor& dy, const Dims& size, const ResizeOptions& options = {});

}  // namespace reel
