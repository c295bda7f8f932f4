#pragma once

#include <reel/ops/image.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// How `grid_sample` reads between and beyond the pixels.
struct GridSampleOptions {
  /// `nearest` rounds halves to even, and `cubic` has the slope -0.75.
  Interpolation interpolation = Interpolation::linear;
  /// The constant is 0. `reflect` mirrors at the positions -1 and 1.
  FillMode fill_mode = FillMode::constant;
  /// Whether -1 and 1 are the centres of the outermost pixels. If not, they are their outer edges.
  bool align_corners = false;
};

/// `images [batch, height, width, channels]` read at the points `grid [batch, ..., 2]`, as `[batch, ...,
/// channels]`. A point is (x, y), each from -1 to 1 across the image. Lines and volumes have points of one
/// and of three coordinates, again with the last axis first. The gradient reaches both the images and the
/// grid.
REEL_API Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& options = {});

}  // namespace reel
