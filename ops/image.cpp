#include <reel/ops/image.hpp>

#include <reel/kernels/gather.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/view.hpp>

#include "pixels.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::fail;

constexpr int grey_levels = 256;

void check_channels(std::string_view op, const Tensor& images, std::int64_t channels) {
  if (images.rank() == 0 || images.shape().back() != channels)
    fail(op, "the images have shape ", images.shape(), "; expected [..., ", channels, "]");
}

/// For each row of the int32 `pixels`, the last level of the darker class, as `[rows]`.
Tensor otsu_level(const Tensor& pixels) {
  const kernels::GatherGeometry bins{
      {pixels.shape(0), grey_levels}, pixels.shape(), 1, 1, false, "threshold"};
  const Tensor counts = cast(run(kernels::ScatterAdd{bins}, ones_like(pixels), pixels), DType::float32);

  const Tensor mass = counts * arange(grey_levels, {DType::float32, pixels.device()});
  const ScanOptions above{.exclusive = true, .reverse = true};
  const Tensor dark = cumsum(counts, 1);
  const Tensor bright = cumsum(counts, 1, above);
  const Tensor gap = cumsum(mass, 1, above) / bright - cumsum(mass, 1) / dark;
  // A level that no pixel has parts them as the one before does.
  return argmax(where((counts > 0) & (bright > 0), dark * bright * square(gap), -1), 1);
}

}  // namespace

Tensor flip_left_right(const Tensor& images) {
  const detail::ImageLayout layout("flip_left_right", images.shape(), 2);
  return layout.to_caller(flip(layout.to_kernel(images), 2));
}

Tensor grayscale_to_rgb(const Tensor& images) {
  check_channels("grayscale_to_rgb", images, 1);
  Shape shape = images.shape();
  shape.back() = 3;
  return broadcast_to(images, shape);
}

Tensor rgb_to_grayscale(const Tensor& images) {
  constexpr std::string_view op = "rgb_to_grayscale";
  check_channels(op, images, 3);
  const Tensor x = detail::real_pixels(op, images);
  return matmul(x, reshape(tensor({0.2989, 0.587, 0.114}, {x.dtype(), x.device()}), {3, 1}));
}

Tensor threshold(const Tensor& images, const ThresholdOptions& options) {
  constexpr std::string_view op = "threshold";
  const detail::ImageLayout layout(op, images.shape(), 2);
  Tensor grey = layout.to_kernel(detail::real_pixels(op, stop_gradient(images)));
  if (grey.shape(3) == 3) grey = rgb_to_grayscale(grey);
  if (grey.shape(3) != 1) fail(op, "the images have shape ", images.shape(), "; expected 1 or 3 channels");
  if (!(options.level >= 0 && options.level <= 1))
    fail(op, "the level is ", options.level, "; expected 0 to 1");

  Tensor bright;
  if (options.method == ThresholdMethod::otsu) {
    const Tensor pixels = clip(cast(round(grey), DType::int32), 0, grey_levels - 1);
    bright = pixels > reshape(otsu_level(flatten(pixels, 1)), {pixels.shape(0), 1, 1, 1});
  } else {
    bright = grey > options.level * (grey_levels - 1);
  }
  return layout.to_caller(options.inverted ? where(bright, 0, grey_levels - 1)
                                           : where(bright, grey_levels - 1, 0));
}

}  // namespace reel
