#include <reel/ops/rearrange.hpp>

#include <algorithm>
#include <span>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/signal.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "fit.hpp"
#include "indices.hpp"
#include "subscripts.hpp"

namespace reel {
namespace {

using detail::fail;

Tensor updated(const Tensor& x, std::span<const Subscript> subscripts, const Operand& values) {
  constexpr std::string_view op = "slice_update";
  const auto [region, shape] = detail::resolve_subscripts(op, x, subscripts);
  const Operand converted = values.is_number() ? values : Operand(cast(values.tensor(), x.dtype()));
  const Tensor part = reshape(detail::filler(op, converted, x, shape), region.size);
  return run(kernels::ReplaceSlice{region}, part, x);
}

/// For the rows and the columns.
Dims for_both_axes(std::string_view role, const Dims& given, std::int64_t least) {
  constexpr std::int64_t most = 1 << 30;
  if (given.empty() || given.size() > 2 || std::ranges::min(given) < least || std::ranges::max(given) > most)
    fail("unfold", role, " is ", given, "; expected one or two numbers from ", least, " to ", most);
  return {given[0], given.back()};
}

}  // namespace

Tensor roll(const Tensor& x, const Dims& shifts, const Axes& axes) {
  const Dims along = axes.resolve(x.shape(), "roll");
  if (shifts.size() != 1 && shifts.size() != along.size())
    fail("roll", "there are shifts ", shifts, " for ", along.size(), " axes");
  Tensor y = x;
  for (int i = 0; i < along.size() && x.size() > 0; ++i) {
    const auto axis = static_cast<int>(along[i]);
    const std::int64_t length = x.shape(axis);
    const std::int64_t shift = (shifts[shifts.size() == 1 ? 0 : i] % length + length) % length;
    if (shift != 0)
      y = concat(
          {detail::stretch(y, axis, length - shift, shift), detail::stretch(y, axis, 0, length - shift)},
          axis);
  }
  return y;
}

Tensor repeat(const Tensor& x, std::int64_t count, int axis) {
  const int at = resolve_axis(axis, x.shape(), "repeat");
  if (count < 0) fail("repeat", "the count is ", count, "; expected 0 or more");
  const Shape lines{x.shape().slice(0, at + 1).product(), count, detail::tail(x.shape(), at + 1).product()};
  detail::check_size("repeat", {x.shape(at), count});
  detail::check_size("repeat", lines);
  return reshape(broadcast_to(reshape(x, {lines[0], 1, lines[2]}), lines),
                 detail::replaced(x.shape(), at, x.shape(at) * count));
}

Tensor repeat(const Tensor& x, const Tensor& counts, int axis) {
  constexpr std::string_view op = "repeat";
  const int at = resolve_axis(axis, x.shape(), op);
  detail::check_shape(op, "counts", counts, {x.shape(at)});
  std::vector<std::int64_t> sources;
  for (std::int64_t i = 0; const std::int64_t count : detail::read_indices(op, "counts", counts)) {
    if (count < 0) fail(op, "a count is ", count, "; expected 0 or more");
    detail::check_room(op, {count});
    sources.insert(sources.end(), static_cast<std::size_t>(count), i++);
  }
  return detail::pick(x, sources, at);
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  const int axis = resolve_axis(options.axis, x.shape(), "diff");
  if (options.order < 0) fail("diff", "the order is ", options.order, "; expected 0 or more");
  Tensor y = x;
  for (int i = 0; i < options.order && y.shape(axis) > 0; ++i)
    y = detail::stretch(y, axis, 1, y.shape(axis) - 1) - detail::stretch(y, axis, 0, y.shape(axis) - 1);
  return y;
}

Tensor slice_update(const Tensor& x, const std::vector<Subscript>& subscripts, const Operand& values) {
  return updated(x, subscripts, values);
}

Tensor slice_update(const Tensor& x, std::initializer_list<Subscript> subscripts, const Operand& values) {
  return updated(x, subscripts, values);
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes(shape, x.shape(), "broadcast_arrays");
  std::vector<Tensor> views = tensors;
  for (Tensor& x : views) x = broadcast_to(x, shape);
  return views;
}

Tensor unfold(const Tensor& images, const Dims& size, const UnfoldOptions& options) {
  if (images.rank() != 4)
    fail("unfold", "images has shape ", images.shape(), "; expected [batch, height, width, channels]");
  const Dims sizes = for_both_axes("the size", size, 1);
  const Dims strides = for_both_axes("the stride", options.stride, 1);
  const Dims margins = for_both_axes("the padding", options.padding, 0);
  const Dims dilations = for_both_axes("the dilation", options.dilation, 1);
  Tensor y = pad(images, {{0, 0}, {margins[0], margins[0]}, {margins[1], margins[1]}, {0, 0}});
  for (const int i : {1, 0}) {
    const Tensor spans = frame(y, (sizes[i] - 1) * dilations[i] + 1, strides[i], {.axis = i + 1});
    y = detail::stretch(spans, i + 2, 0, sizes[i], dilations[i]);
  }
  return flatten(swapaxes(y, 2, 3), 3);
}

}  // namespace reel
