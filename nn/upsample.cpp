#include <reel/nn/upsample.hpp>

#include <reel/ops/resize.hpp>

#include "layer_support.hpp"

namespace reel::nn {

Upsample::Upsample(const Dims& factors, const UpsampleOptions& options)
    : factors_(factors), options_(options) {
  for (const std::int64_t factor : factors) positive("Upsample", "a factor", factor);
  if (options.align_corners && options.interpolation == Interpolation::nearest)
    detail::fail("Upsample", "align_corners is set; it applies only to Interpolation::linear");
}

Tensor Upsample::forward(Tensor x) const {
  const int rank = spatial_rank("Upsample", x);
  const Dims factors = per_axis("Upsample", "factors", factors_, rank);
  const auto resize = options_.interpolation == Interpolation::nearest ? resize_nearest : resize_bilinear;
  // Both kinds are separable, so the axes take turns, two at a time, as those of an image.
  for (int first = 1; first <= rank; first += 2) {
    const bool pair = first < rank;
    Shape shape = x.shape();
    const Tensor images =
        reshape(x, {shape.slice(0, first).product(), shape[first], pair ? shape[first + 1] : 1,
                    shape.slice(first + (pair ? 2 : 1), shape.size()).product()});
    for (int axis = first; axis <= first + (pair ? 1 : 0); ++axis)
      shape[axis] = product_of("Upsample", {shape[axis], factors[axis - 1]});
    const Dims size{shape[first], pair ? shape[first + 1] : 1};
    x = reshape(resize(images, size, {options_.align_corners, !options_.align_corners}), shape);
  }
  return x;
}

}  // namespace reel::nn
