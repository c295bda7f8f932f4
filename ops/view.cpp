#include <reel/ops/view.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include <reel/detail/observer.hpp>
#include <reel/kernels/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

using detail::fail;

Dims identity_order(const Tensor& x) { return Axes::all().resolve(x.shape(), "transpose"); }

}  // namespace

// Axes of `shape` are cut, from the last, out of runs of old axes that are evenly spaced.
std::optional<Strides> detail::restride(const Layout& layout, const Shape& shape) {
  Strides strides = shape;
  int old_axis = layout.shape.size();
  std::int64_t left = 1;  // Of the current run.
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      --old_axis;
      if (layout.shape[old_axis] == 1) continue;
      if (left == 1) stride = layout.strides[old_axis];
      if (layout.strides[old_axis] != stride * left) return std::nullopt;
      left *= layout.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return strides;
}

Layout kernels::Transpose::view(const Tensor& x) const {
  if (order.size() != x.rank())
    fail(name, "the order ", order, " does not name every axis of shape ", x.shape());
  Layout layout{.offset = x.layout().offset};
  for (const std::int64_t axis : Axes(order).resolve(x.shape(), name)) {
    layout.shape.push_back(x.shape()[static_cast<int>(axis)]);
    layout.strides.push_back(x.strides()[static_cast<int>(axis)]);
  }
  return layout;
}

Layout kernels::BroadcastTo::view(const Tensor& x) const {
  if (!broadcasts_to(x.shape(), shape)) fail(name, "shape ", x.shape(), " does not broadcast to ", shape);
  return {shape, broadcast_strides(x.layout(), shape.size()), x.layout().offset};
}

Layout kernels::Slice::view(const Tensor& x) const {
  if (begin.size() != x.rank() || size.size() != x.rank() || step.size() != x.rank()) {
    fail(name, "begin ", begin, ", size ", size, " and step ", step, " do not match shape ", x.shape());
  }
  Layout layout{size, x.strides(), x.layout().offset};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t length = x.shape()[axis];
    const bool starts_inside = begin[axis] >= 0 && begin[axis] < length;
    const auto most = [&] {
      return 1 + (step[axis] > 0 ? length - 1 - begin[axis] : -begin[axis]) / step[axis];
    };
    if (size[axis] < 0 || step[axis] == 0 || (size[axis] > 0 && (!starts_inside || size[axis] > most()))) {
      fail(name, "begin ", begin, " and size ", size, " leave shape ", x.shape(), " along axis ", axis);
    }
    if (size[axis] > 0) layout.offset += begin[axis] * layout.strides[axis];
    if (size[axis] > 1) layout.strides[axis] *= step[axis];
  }
  return layout;
}

TensorSpec kernels::AddToSlice::infer(Inputs inputs) const {
  detail::check_shape(name, "the part", inputs[0], region.view(inputs[1]).shape);
  return {inputs[1].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

TensorSpec kernels::ReplaceSlice::infer(Inputs inputs) const {
  detail::check_shape(name, "the part", inputs[0], region.view(inputs[1]).shape);
  return {inputs[1].shape(), detail::common_dtype(name, inputs, dtypes::wide_all)};
}

TensorSpec kernels::Embed::infer(Inputs inputs) const {
  detail::check_shape(name, "x", inputs[0], region.size);
  return {shape, inputs[0].dtype()};
}

Tensor identity(const Tensor& x) { return run_view(kernels::Reshape{x.shape(), x.strides()}, x); }

Tensor stop_gradient(const Tensor& x) {
  Tensor y = storage::alias(x);
  for (detail::Observer* o = detail::Observer::innermost(); o != nullptr;
       o = o->owns(x) ? nullptr : o->outer())
    o->gradient_stopped(x, y);
  return y;
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  const Shape full = detail::complete_shape("reshape", x.shape(), shape);
  if (x.is_dense()) return run_view(kernels::Reshape{full, dense_strides(full)}, x);
  if (const std::optional<Strides> strides = detail::restride(x.layout(), full))
    return run_view(kernels::Reshape{full, *strides}, x);
  return reshape(contiguous(x), full);
}

Tensor flatten(const Tensor& x, int first, int last) {
  const Shape shape = x.rank() == 0 ? Shape{1} : x.shape();
  const int begin = resolve_axis(first, shape, "flatten");
  const int end = resolve_axis(last, shape, "flatten") + 1;
  if (begin >= end) fail("flatten", "axis ", first, " comes after axis ", last, " of shape ", shape);
  return reshape(
      x,
      shape.slice(0, begin).concat(shape.slice(begin, end).product()).concat(shape.slice(end, shape.size())));
}

Tensor expand_dims(const Tensor& x, int axis) {
  const int at = detail::resolve_new_axis(axis, x.shape(), "expand_dims");
  return reshape(x, x.shape().slice(0, at).concat(1).concat(detail::tail(x.shape(), at)));
}

Tensor squeeze(const Tensor& x) {
  Shape shape;
  for (const std::int64_t size : x.shape()) {
    if (size != 1) shape.push_back(size);
  }
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const Dims dropped = axes.resolve(x.shape(), "squeeze");
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::find(dropped, axis) == dropped.end()) {
      shape.push_back(x.shape()[axis]);
    } else if (x.shape()[axis] != 1) {
      fail("squeeze", "axis ", axis, " of shape ", x.shape(), " does not have size 1");
    }
  }
  return reshape(x, shape);
}

Tensor transpose(const Tensor& x) {
  Dims order = identity_order(x);
  std::ranges::reverse(order);
  return transpose(x, order);
}

Tensor transpose(const Tensor& x, const Axes& order) {
  return run_view(kernels::Transpose{order.resolve(x.shape(), "transpose")}, x);
}

Tensor swapaxes(const Tensor& x, int a, int b) {
  Dims order = identity_order(x);
  std::swap(order[resolve_axis(a, x.shape(), "swapaxes")], order[resolve_axis(b, x.shape(), "swapaxes")]);
  return transpose(x, order);
}

Tensor moveaxis(const Tensor& x, int from, int to) {
  const int source = resolve_axis(from, x.shape(), "moveaxis");
  const int target = resolve_axis(to, x.shape(), "moveaxis");
  if (source == target) return x;
  const Dims all = identity_order(x);
  const Dims others = all.slice(0, source).concat(all.slice(source + 1, all.size()));
  return transpose(x, others.slice(0, target).concat(source).concat(others.slice(target, others.size())));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : run_view(kernels::BroadcastTo{shape}, x);
}

Tensor broadcast_args(const Tensor& a, const Tensor& b) {
  constexpr std::string_view op = "broadcast_args";
  detail::check_one_device(op, a, b);
  const std::vector<std::int64_t> first = detail::read_indices(op, "the first shape", a);
  const std::vector<std::int64_t> second = detail::read_indices(op, "the second shape", b);
  if (std::max(a.size(), b.size()) > max_rank)
    fail(op, "the shapes have ", a.size(), " and ", b.size(), " axes; expected at most ", max_rank);
  const Shape shape = broadcast_shapes(first, second, op);
  const DType wider = size_of(a.dtype()) >= size_of(b.dtype()) ? a.dtype() : b.dtype();
  return detail::index_vector(op, {shape.begin(), shape.end()}, a.device(), wider);
}

Tensor slice(const Tensor& x, const Dims& begin, const Dims& size) {
  if (begin.size() > x.rank() || size.size() > x.rank()) {
    fail("slice", "begin ", begin, " and size ", size, " have more entries than shape ", x.shape());
  }
  kernels::Slice kernel{begin.concat(Dims::filled(x.rank() - begin.size(), 0)),
                        size.concat(Dims::filled(x.rank() - size.size(), -1)), Dims::filled(x.rank(), 1)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (kernel.begin[axis] < 0 || kernel.begin[axis] > x.shape()[axis]) {
      fail("slice", "begin ", begin, " is outside shape ", x.shape(), " along axis ", axis);
    }
    if (kernel.size[axis] == -1) kernel.size[axis] = x.shape()[axis] - kernel.begin[axis];
  }
  return run_view(kernel, x);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  kernels::Slice kernel = detail::corner(x.shape());
  for (const std::int64_t axis : axes.resolve(x.shape(), "flip")) {
    kernel.begin[static_cast<int>(axis)] = x.shape()[static_cast<int>(axis)] - 1;
    kernel.step[static_cast<int>(axis)] = -1;
  }
  return run_view(kernel, x);
}

Tensor ensure_shape(const Tensor& x, const Shape& expected) {
  const auto fits = [](std::int64_t size, std::int64_t wanted) { return wanted == -1 || size == wanted; };
  if (!std::ranges::equal(x.shape(), expected, fits))
    fail("ensure_shape", "x has shape ", x.shape(), "; expected ", expected);
  return x;
}

Tensor contiguous(const Tensor& x) { return x.is_dense() ? x : run(kernels::Copy{}, x); }

}  // namespace reel
