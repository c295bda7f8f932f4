#pragma once

#include <cstdint>
#include <optional>

#include <reel/ops/image.hpp>
#include <reel/tensor.hpp>

/// Ops that change the length of an axis by filtering along it. Integers, uint8 included, become
/// `default_float()`.
namespace reel {

/// Where `resample` takes its samples, and how. Element i of the input lies at position i.
struct ResampleOptions {
  /// The filter. `nearest` rounds halves up.
  Interpolation interpolation = Interpolation::linear;
  /// Whether a linear or cubic filter is widened by the `step`, if that is above 1, so that shrinking
  /// averages.
  bool antialias = false;
  /// The distance between samples. By default the input's length over the result's.
  std::optional<double> step{};
  /// The position of the first sample. By default `(step - 1) / 2`, at which the outer edges coincide.
  std::optional<double> start{};
  /// The slope of the cubic filter at a distance of 1. Pillow has -0.5, and OpenCV -0.75.
  double cubic_slope = -0.75;
  /// Whether the part of the filter beyond the ends is left out, and the rest scaled to a sum of 1. If not,
  /// it reads the end's element.
  bool exclude_outside = false;
  /// How many times `antialias` widens the filter, if not by the `step`.
  std::optional<double> antialias_scale{};
};

/// `x` with `length` samples along `axis`. An element of weight 0 is not read.
REEL_API Tensor resample(const Tensor& x, std::int64_t length, int axis, const ResampleOptions& options = {});

/// How `resize` filters.
struct ImageResizeOptions {
  /// The filter.
  Interpolation interpolation = Interpolation::linear;
  /// Whether shrinking averages over all the pixels that it covers.
  bool antialias = true;
};

/// `images [batch, height, width, channels]` resized to `size`, a height and a width, as torchvision's
/// `resize` does it, with `nearest` as its NEAREST_EXACT. The batch axis may be left out. Nothing is rounded
/// or clipped, and a cubic filter overshoots.
REEL_API Tensor resize(const Tensor& images, const Dims& size, const ImageResizeOptions& options = {});

/// The means of `x [..., spatial axes..., channels]` over as many windows along each spatial axis as `size`
/// says. Of n windows over m elements, window i reaches from `floor(i m / n)` up to `ceil((i + 1) m / n)`.
REEL_API Tensor adaptive_avg_pool(const Tensor& x, const Dims& size);
/// The greatest elements of the same windows. The first of several gets the gradient.
REEL_API Tensor adaptive_max_pool(const Tensor& x, const Dims& size);

}  // namespace reel
