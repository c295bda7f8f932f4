#include <reel/ops/pad.hpp>

#include <utility>

#include <reel/kernels/view.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "pad.hpp"

namespace reel {
namespace {

/// `x` between mirror images of its ends along `axis`, which leave out the outermost `skipped` elements.
Tensor mirror(const Tensor& x, int axis, Margin margin, std::int64_t skipped) {
  const std::int64_t length = x.shape()[axis];
  const auto backward_from = [&](std::int64_t first, std::int64_t size) {
    if (size > 0 && size > length - skipped) {
      detail::fail("pad", "a margin of ", size, " is too wide to mirror axis ", axis, ", of size ", length);
    }
    kernels::Slice image = detail::corner(x.shape());
    image.begin[axis] = first;
    image.size[axis] = size;
    image.step[axis] = -1;
    return run_view(image, x);
  };
  if (margin.before == 0 && margin.after == 0) return x;
  return concat({backward_from(margin.before - 1 + skipped, margin.before), x,
                 backward_from(length - 1 - skipped, margin.after)},
                axis);
}

Tensor pad_by(const Tensor& x, std::span<const Margin> margins, const PadOptions& options) {
  const Shape shape = detail::padded_shape("pad", x.shape(), margins);
  if (shape == x.shape()) return x;
  if (options.mode == PadMode::constant) {
    kernels::Slice region{{}, x.shape(), Dims::filled(x.rank(), 1)};
    for (const Margin& margin : margins) region.begin.push_back(margin.before);
    return run(kernels::Embed{shape, region, options.value}, x);
  }
  Tensor y = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis)
    y = mirror(y, axis, margins[static_cast<std::size_t>(axis)], options.mode == PadMode::reflect ? 1 : 0);
  return y;
}

}  // namespace

Shape detail::padded_shape(std::string_view op, const Shape& shape, std::span<const Margin> margins) {
  if (std::cmp_not_equal(margins.size(), shape.size()))
    fail(op, "there are ", margins.size(), " margins; expected one for each axis of ", shape);
  Shape padded = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before < 0 || after < 0) fail(op, "the margin ", Dims{before, after}, " must not be negative");
    if (__builtin_add_overflow(padded[axis], before, &padded[axis]) ||
        __builtin_add_overflow(padded[axis], after, &padded[axis])) {
      fail(op, "the margin ", Dims{before, after}, " gives too many elements");
    }
  }
  check_size(op, padded);
  return padded;
}

Tensor pad(const Tensor& x, const std::vector<Margin>& margins, const PadOptions& options) {
  return pad_by(x, margins, options);
}

Tensor pad(const Tensor& x, std::initializer_list<Margin> margins, const PadOptions& options) {
  return pad_by(x, margins, options);
}

}  // namespace reel
