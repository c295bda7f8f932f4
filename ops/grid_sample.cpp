// Each point has a few taps along each axis. All their combinations are gathered at once, and then weighted
// and summed, so gradients of every order reach the pixels and the points.

#include <reel/ops/grid_sample.hpp>

#include <limits>

#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "pixels.hpp"

namespace reel {
namespace {

constexpr std::string_view grid_sample_op = "grid_sample";

/// For each point, some pixels and their weights: `[taps, batch, points]`.
struct GridTaps {
  Tensor pixels;
  Tensor weights;
};

/// `position`, in pixels, brought into an axis of `size` as the fill mode says.
Tensor brought_inside(const Tensor& position, std::int64_t size, const GridSampleOptions& options) {
  if (options.fill_mode == FillMode::constant) return position;
  if (options.fill_mode == FillMode::wrap) return mod(position, size);
  Tensor inside = position;
  if (options.fill_mode == FillMode::reflect && size > 1) {
    const double edge = options.align_corners ? 0 : -0.5;
    const double span = static_cast<double>(size - 1) - 2 * edge;
    inside = (span + edge) - abs(mod(position - edge, 2 * span) - span);
  }
  return clip(inside, 0, size - 1);
}

Tensor cubic_weights(const Tensor& d) {
  constexpr double a = -0.75;
  return where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * square(d - 2));
}

/// The taps of the coordinates `[1, batch, points]` along an axis of `size`.
GridTaps taps_along(const Tensor& coordinates, std::int64_t size, const GridSampleOptions& options) {
  const auto last = static_cast<double>(size - 1);
  Tensor position = multiply_add(coordinates, (options.align_corners ? last : last + 1) / 2, last / 2);
  const bool cubic = options.interpolation == Interpolation::cubic;
  if (!cubic) position = brought_inside(position, size, options);
  // All taps of a position this far out are outside, and an infinite one must not reach the weights.
  if (options.fill_mode == FillMode::constant || options.fill_mode == FillMode::nearest)
    position = clip(position, -3, last + 3);

  Tensor places = round(stop_gradient(position));
  Tensor weights = ones_like(places);
  if (options.interpolation != Interpolation::nearest) {
    const Tensor offsets =
        reshape(arange(cubic ? -1 : 0, cubic ? 3 : 2, {places.dtype(), places.device()}), {-1, 1, 1});
    places = floor(stop_gradient(position)) + offsets;
    // Not `abs`, whose slope at a pixel's centre is 0.
    const Tensor distances = where(offsets > 0, places - position, position - places);
    weights = cubic ? cubic_weights(distances) : 1 - distances;
  }
  if (cubic || options.fill_mode == FillMode::wrap) places = brought_inside(places, size, options);
  const Tensor pixels = cast(clip(places, 0, last), DType::int32);
  return {where((places < 0) | (places > last), -1, pixels), weights};
}

}  // namespace

Tensor grid_sample(const Tensor& images, const Tensor& grid, const GridSampleOptions& options) {
  const int axes = images.rank() - 2;
  if (axes < 1 || grid.rank() < 2 || grid.shape(0) != images.shape(0) || grid.shape(-1) != axes) {
    detail::fail(
        grid_sample_op, "the images have shape ", images.shape(), " and the grid ", grid.shape(),
        "; expected [batch, spatial axes..., channels] and [batch, ..., a coordinate for each such axis]");
  }
  const std::int64_t batch = images.shape(0);
  const std::int64_t area = images.shape().slice(1, axes + 1).product();
  if (area == 0 || batch * area > std::numeric_limits<std::int32_t>::max())
    detail::fail(grid_sample_op, "images of shape ", images.shape(),
                 " have no pixels, or more than int32 counts");
  const Tensor values = detail::real_pixels(grid_sample_op, images);
  const DType dtype = detail::real_dtype(grid_sample_op, {&values, &grid});
  const Shape points = grid.shape().slice(0, grid.rank() - 1);
  const std::int64_t count = points.slice(1, points.size()).product();
  const Tensor coordinates = reshape(cast(grid, dtype), {1, batch, count, axes});

  // A pixel that is outside along any axis is -1.
  GridTaps all{reshape(arange(batch, {DType::int32, grid.device()}), {1, batch, 1}),
               ones({1, 1, 1}, {dtype, grid.device()})};
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t size = images.shape(axis + 1);
    const GridTaps taps = taps_along(index(coordinates, {ellipsis, axes - 1 - axis}), size, options);
    const Tensor outer = expand_dims(all.pixels, 1);
    all = {flatten(where(minimum(outer, taps.pixels) < 0, -1, multiply_add(outer, size, taps.pixels)), 0, 1),
           flatten(expand_dims(all.weights, 1) * taps.weights, 0, 1)};
  }
  const Tensor table = reshape(cast(values, dtype), {batch * area, images.shape(-1)});
  Tensor read = gather(table, maximum(all.pixels, 0));
  read = where(expand_dims(all.pixels >= 0, -1), std::move(read), 0);
  return reshape(sum(std::move(read) * expand_dims(all.weights, -1), 0), points.concat(images.shape(-1)));
}

}  // namespace reel
