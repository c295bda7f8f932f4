// Resizing and warping images, and picking boxes.

#include <array>

#include <reel/ops/create.hpp>
#include <reel/ops/image.hpp>
#include <reel/ops/resize.hpp>
#include <reel/ops/suppression.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

/// The size is a vector, or for a gradient that of the images that were resized.
template <Tensor (*op)(const Tensor&, const Dims&, const ResizeOptions&), bool size_of_images = false>
Function resize(const Node& n) {
  return [options = ResizeOptions{n["align_corners"].flag(), n["half_pixel_centers"].flag()}](Call& c) {
    return Tensors{op(c[0], size_of_images ? Dims(c[1].shape(1), c[1].shape(2)) : dims_in(c[1]), options)};
  };
}

Interpolation interpolation(const Node& n, std::string_view name, std::string_view fallback) {
  return choose<Interpolation>(name, n.text(name, fallback),
                               {{"nearest", Interpolation::nearest}, {"bilinear", Interpolation::linear}});
}

Function crop(const Node& n) {
  const CropOptions options{interpolation(n, "method", "bilinear"), n["extrapolation_value"].number(0)};
  return [options](Call& c) { return Tensors{crop_and_resize(c[0], c[1], c[2], dims_in(c[3]), options)}; };
}

Function warp(const Node& n) {
  const auto mode = choose<FillMode>("fill_mode", n.text("fill_mode", "constant"),
                                     {{"constant", FillMode::constant},
                                      {"nearest", FillMode::nearest},
                                      {"reflect", FillMode::reflect},
                                      {"wrap", FillMode::wrap}});
  return [mode, sampling = interpolation(n, "interpolation", "nearest")](Call& c) {
    const double fill = c.inputs.size() > 3 ? number_in(c[3]) : 0;
    return Tensors{projective_transform(c[0], c[1], {sampling, mode, fill, dims_in(c[2])})};
  };
}

/// The centre is one number, or x and y.
Function rotate(const Node& n) {
  const Field center = n["center"];
  const auto coordinate = [&](std::size_t i) {
    return (center.is_list() ? center.at(i) : center).number(0.5);
  };
  return [radians = n["radians"].number(), x = coordinate(0), y = coordinate(1),
          fill = n["fill_value"].number(0)](Call& c) {
    return Tensors{rotate_with_offset(c[0], radians, {x, y, fill})};
  };
}

/// Each version has one more of the options as an input.
SuppressionOptions suppression_options(const Call& c) {
  SuppressionOptions options{number_in(c[3])};
  if (c.inputs.size() > 4) options.score_threshold = number_in(c[4]);
  if (c.inputs.size() > 5) options.soft_sigma = number_in(c[5]);
  return options;
}

template <bool with_scores>
Function suppress(const Node& n) {
  return [padded = n["pad_to_max_output_size"].flag()](Call& c) {
    const int limit = integer_in(c[2]);
    const ScoredBoxes picked = non_max_suppression_with_score(c[0], c[1], limit, suppression_options(c));
    const std::int64_t count = picked.indices.size();
    const auto finish = [&](const Tensor& x) { return padded ? pad(x, {{0, limit - count}}) : x; };
    Tensors results{finish(picked.indices), tensor(count, {DType::int32})};
    if (with_scores) results.insert(results.begin() + 1, finish(picked.scores));
    return results;
  };
}

constexpr auto image_op_table = std::to_array<Op>({
    {"ResizeBilinear", "xh", resize<resize_bilinear>},
    {"ResizeBilinearGrad", "xm", resize<resize_bilinear_grad, true>},
    {"ResizeNearestNeighbor", "xh", resize<resize_nearest>},
    {"ResizeNearestNeighborGrad", "xh", resize<resize_nearest_grad>},
    {"CropAndResize", "xxxh", crop},
    {"FlipLeftRight", "x", REEL_RUN(flip_left_right(c[0]))},
    {"RotateWithOffset", "x", rotate},
    {"ImageProjectiveTransformV2", "xxh", warp},
    {"ImageProjectiveTransformV3", "xxhh", warp},
    {"NonMaxSuppressionV2", "xxhh", suppress<false>},
    {"NonMaxSuppressionV3", "xxhhh", suppress<false>},
    {"NonMaxSuppressionV4", "xxhhh", suppress<false>},
    {"NonMaxSuppressionV5", "xxhhhh", suppress<true>},
});

}  // namespace

std::span<const Op> image_ops() { return image_op_table; }

}  // namespace reel::io::tfjs
