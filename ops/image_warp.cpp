// The image ops that sample at computed positions. Each works out where, with element-wise ops, and `Sampler`
// gathers there; so gradients reach both the pixels and the positions.

#include <cmath>
#include <limits>
#include <utility>

#include <reel/kernels/gather.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/image.hpp>
#include <reel/ops/view.hpp>

#include "pixels.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;

/// Positions are floats, which count exactly up to here.
constexpr int64_t largest_side = int64_t{1} << 24U;

void check_size(std::string_view op, std::string_view role, const Dims& size) {
  if (size.size() != 2 || size[0] < 1 || size[1] < 1 || size[0] > largest_side || size[1] > largest_side)
    fail(op, role, " is ", size, "; expected a height and a width, each from 1 to ", largest_side);
}

/// Column `i` of a matrix, as `[rows, 1, 1]`.
Tensor column(const Tensor& matrix, int64_t i) { return expand_dims(slice(matrix, {0, i}, {-1, 1}), -1); }

/// Reads a batch of images at positions that broadcast to `[count, height, width]`.
class Sampler {
 public:
  /// `positions`, if defined, is what the positions will be computed from.
  Sampler(std::string_view op, const Tensor& images, const Tensor& positions, Interpolation interpolation,
          Operand fill)
      : shape_(images.shape()), interpolation_(interpolation), fill_(std::move(fill)) {
    check_size(op, "the size of the images", size());
    if (interpolation == Interpolation::cubic) fail(op, "it has no cubic interpolation; `grid_sample` has");
    const int64_t pixels = shape_.slice(0, 3).product();
    if (pixels > std::numeric_limits<std::int32_t>::max())
      fail(op, "images of shape ", shape_, " have more pixels than int32 can index");
    if (dtypes::complexes.contains(fill_.dtype()))
      fail(op, "the fill is ", fill_.dtype(), "; expected real numbers");
    const Tensor values = detail::real_pixels(op, images);
    const DType dtype = detail::real_dtype(op, {&values, &positions, &fill_.tensor()});
    if (!fill_.is_number() && !broadcasts_to(fill_.tensor().shape(), {shape_[3]}))
      fail(op, "the fill has shape ", fill_.tensor().shape(), "; expected one value, or ", shape_[3]);
    pixels_ = reshape(cast(values, dtype), {pixels, shape_[3]});
  }

  /// The height and width of the images.
  Dims size() const { return shape_.slice(1, 3); }
  /// The dtype of positions and results.
  DType dtype() const { return pixels_.dtype(); }
  /// The row numbers of a result, as `[height, 1]`.
  Tensor rows(int64_t height) const { return expand_dims(columns(height), 1); }
  /// Its column numbers.
  Tensor columns(int64_t width) const { return arange(width, {dtype(), pixels_.device()}); }
  /// Where each image begins, as `[batch, 1, 1]`.
  Tensor origins() const {
    return reshape(arange(0, pixels_.shape(0), shape_[1] * shape_[2], {DType::int32, pixels_.device()}),
                   {shape_[0], 1, 1});
  }

  /// The samples at (y, x) of the images that begin at `origins`. Beyond an edge lies the fill if `filled`,
  /// and else the edge's pixel.
  Tensor at(const Tensor& origins, const Tensor& y, const Tensor& x, bool filled) const {
    const Tensor row = tamed(y, shape_[1]);
    const Tensor col = tamed(x, shape_[2]);
    const auto pixel = [&](const Tap& r, const Tap& c) {
      const Tensor value = gather(pixels_, multiply_add(r.index, shape_[2], origins) + c.index);
      return filled ? or_fill(r.inside & c.inside, value) : value;
    };
    if (interpolation_ == Interpolation::nearest) {
      return pixel(tap(floor(stop_gradient(row) + 0.5), shape_[1]),
                   tap(floor(stop_gradient(col) + 0.5), shape_[2]));
    }
    const Tensor top = floor(stop_gradient(row));
    const Tensor left = floor(stop_gradient(col));
    const Tap west = tap(left, shape_[2]);
    const Tap east = tap(left + 1, shape_[2]);
    const Tensor across = expand_dims(col - left, -1);
    const auto line = [&](const Tap& r) { return blend(pixel(r, west), pixel(r, east), across); };
    return blend(line(tap(top, shape_[1])), line(tap(top + 1, shape_[1])), expand_dims(row - top, -1));
  }

  /// `samples` at the positions that are `valid`, and the fill at the others.
  Tensor or_fill(const Tensor& valid, Tensor samples) const {
    return where(expand_dims(valid, -1), std::move(samples), fill_);
  }

 private:
  /// A whole position along one axis: the nearest pixel, and whether it is that pixel's own.
  struct Tap {
    Tensor index;
    Tensor inside;
  };

  static Tap tap(const Tensor& position, int64_t size) {
    const Tensor nearest = clip(position, 0, size - 1);
    return {cast(nearest, DType::int32), equal(nearest, position)};
  }

  /// `position`, with those far outside the image, and NaN, brought to just outside it.
  static Tensor tamed(const Tensor& position, int64_t size) {
    return where(position > -2, minimum(position, size + 1), -2);
  }

  static Tensor blend(const Tensor& a, Tensor b, const Tensor& share) {
    return multiply_add(std::move(b) - a, share, a);
  }

  Shape shape_;
  Interpolation interpolation_;
  Operand fill_;
  Tensor pixels_;
};

/// Where the samples of crops lie along one axis.
struct CropAxis {
  Tensor position;
  Tensor inside;

  /// Sample i of n + 1 lies at `(from (n - i) + to i) / n`. Dividing last keeps the ends of a box exact.
  CropAxis(const Tensor& from, const Tensor& to, const Tensor& numbers, int64_t size) {
    const int64_t n = numbers.size() == 1 ? 2 : numbers.size() - 1;
    const Tensor i = numbers.size() == 1 ? numbers + 1 : numbers;
    const Tensor scaled = from * (n - i) + to * i;
    position = scaled * (size - 1) / n;
    inside = (scaled * (size - 1) >= 0) & (scaled * (size - 1) <= static_cast<double>(n * (size - 1)));
  }
};

/// `position` brought into an axis of `size` pixels.
Tensor folded(const Tensor& position, int64_t size, const ProjectiveTransformOptions& options) {
  if (options.fill_mode == FillMode::constant) {
    // Halves are rounded away from zero.
    const bool rounds = options.interpolation == Interpolation::nearest;
    return rounds ? where(equal(position, -0.5), -1, position) : position;
  }
  if (options.fill_mode == FillMode::nearest || size == 1) return position;
  if (options.fill_mode == FillMode::reflect) {
    const Tensor phase = mod(position, 2 * size);
    return where(phase >= size, (2 * size - 1) - phase, phase);
  }
  // TensorFlow counts the turns in steps of size - 1, and takes size off for each.
  const Tensor fixed = stop_gradient(position);
  const Tensor turns = floor_divide(abs(fixed), size - 1);
  return position + size * where(fixed < 0, turns + 1, where(fixed > size - 1, -turns, 0));
}

}  // namespace

Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& image_indices,
                       const Dims& size, const CropOptions& options) {
  constexpr std::string_view op = "crop_and_resize";
  const Tensor batch = detail::ImageLayout(op, images.shape(), 2).to_kernel(images);
  if (boxes.rank() != 2 || boxes.shape(1) != 4)
    fail(op, "boxes has shape ", boxes.shape(), "; expected [count, 4]");
  detail::check_dtype(op, "image_indices", image_indices, dtypes::indices);
  detail::check_shape(op, "image_indices", image_indices, {boxes.shape(0)});
  check_size(op, "the size", size);

  const Sampler sampler(op, batch, boxes, options.interpolation, options.fill);
  const Tensor corners = cast(boxes, sampler.dtype());
  const CropAxis y(column(corners, 0), column(corners, 2), sampler.rows(size[0]), sampler.size()[0]);
  const CropAxis x(column(corners, 1), column(corners, 3), sampler.columns(size[1]), sampler.size()[1]);
  const Tensor all = sampler.origins();
  const Tensor origins =
      run(kernels::Gather{{.table = all.shape(), .indices = image_indices.shape(), .op = op}}, all,
          image_indices);
  return sampler.or_fill(y.inside & x.inside, sampler.at(origins, y.position, x.position, false));
}

Tensor rotate_with_offset(const Tensor& images, double radians, const RotateOptions& options) {
  constexpr std::string_view op = "rotate_with_offset";
  if (!std::isfinite(radians + options.center_x + options.center_y)) {
    fail(op, "the angle is ", radians, " and the centre (", options.center_x, ", ", options.center_y,
         "); expected finite numbers");
  }
  const detail::ImageLayout layout(op, images.shape(), 2);
  const Sampler sampler(op, layout.to_kernel(images), {}, options.interpolation, options.fill);
  const Dims size = sampler.size();
  const double center_y = options.center_y * static_cast<double>(size[0]);
  const double center_x = options.center_x * static_cast<double>(size[1]);
  const Tensor v = sampler.rows(size[0]) - center_y;
  const Tensor u = sampler.columns(size[1]) - center_x;
  const double cosine = std::cos(radians);
  const double sine = std::sin(radians);
  return layout.to_caller(sampler.at(sampler.origins(), u * sine + multiply_add(v, cosine, center_y),
                                     u * cosine + multiply_add(v, -sine, center_x), true));
}

Tensor projective_transform(const Tensor& images, const Tensor& transforms,
                            const ProjectiveTransformOptions& options) {
  constexpr std::string_view op = "projective_transform";
  const detail::ImageLayout layout(op, images.shape(), 2);
  const Tensor batch = layout.to_kernel(images);
  if (transforms.shape() != Shape{1, 8})
    detail::check_shape(op, "transforms", transforms, {batch.shape(0), 8});
  const Sampler sampler(op, batch, transforms, options.interpolation, options.fill);
  const Dims size = options.size.empty() ? sampler.size() : options.size;
  check_size(op, "the size", size);

  const Tensor matrix = cast(transforms, sampler.dtype());
  const Tensor rows = sampler.rows(size[0]);
  const Tensor columns = sampler.columns(size[1]);
  const auto linear = [&](int64_t first) {
    return column(matrix, first) * columns + column(matrix, first + 1) * rows;
  };
  const Tensor depth = linear(6) + 1;
  const Tensor finite = not_equal(depth, 0);
  const Tensor divisor = where(finite, depth, 1);
  const Tensor x = folded((linear(0) + column(matrix, 2)) / divisor, sampler.size()[1], options);
  const Tensor y = folded((linear(3) + column(matrix, 5)) / divisor, sampler.size()[0], options);
  const bool filled = options.fill_mode == FillMode::constant;
  return layout.to_caller(sampler.or_fill(finite, sampler.at(sampler.origins(), y, x, filled)));
}

}  // namespace reel
