#include <reel/ops/pad.hpp>

#include <algorithm>
#include <utility>

#include <reel/kernels/view.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/tile.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "fit.hpp"
#include "pad.hpp"

namespace reel {
namespace {

/// `x` between mirror images of its ends along `axis`, which leave out the outermost `skipped` elements.
Tensor mirror(const Tensor& x, int axis, Margin margin, std::int64_t skipped) {
  const std::int64_t length = x.shape()[axis];
  if (const std::int64_t widest = std::max(margin.before, margin.after); widest > length - skipped)
    detail::fail("pad", "a margin of ", widest, " is too wide to mirror axis ", axis, ", of size ", length);
  return concat({detail::stretch(x, axis, margin.before - 1 + skipped, margin.before, -1), x,
                 detail::stretch(x, axis, length - 1 - skipped, margin.after, -1)},
                axis);
}

Tensor extend_edges(const Tensor& x, int axis, Margin margin) {
  const auto copies = [&](std::int64_t position, std::int64_t count) {
    return broadcast_to(detail::stretch(x, axis, position, 1), detail::replaced(x.shape(), axis, count));
  };
  return concat({copies(0, margin.before), x, copies(x.shape(axis) - 1, margin.after)}, axis);
}

Tensor wrap_around(const Tensor& x, int axis, Margin margin) {
  const std::int64_t length = x.shape(axis);
  const std::int64_t turns = detail::ceil_div(std::max(margin.before, margin.after), length);
  const Tensor cycle = turns > 1 ? tile(x, detail::replaced(Dims::filled(x.rank(), 1), axis, turns)) : x;
  return concat({detail::stretch(cycle, axis, turns * length - margin.before, margin.before), x,
                 detail::stretch(cycle, axis, 0, margin.after)},
                axis);
}

Tensor pad_axis(const Tensor& x, int axis, Margin margin, PadMode mode) {
  if (margin.before == 0 && margin.after == 0) return x;
  if (mode == PadMode::reflect || mode == PadMode::symmetric)
    return mirror(x, axis, margin, mode == PadMode::reflect ? 1 : 0);
  if (x.shape(axis) == 0) detail::fail("pad", "axis ", axis, " is empty, so it has nothing to repeat");
  return mode == PadMode::edge ? extend_edges(x, axis, margin) : wrap_around(x, axis, margin);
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
    y = pad_axis(y, axis, margins[static_cast<std::size_t>(axis)], options.mode);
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
