#include <reel/ops/join.hpp>

#include <algorithm>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/kernels/join.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;
using TensorSpan = std::span<const Tensor>;

void check_not_empty(std::string_view op, TensorSpan tensors) {
  if (tensors.empty()) fail(op, "the list is empty; expected at least one tensor");
}

void check_one_shape(std::string_view op, TensorSpan tensors) {
  check_not_empty(op, tensors);
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    if (tensors[i].shape() != tensors[0].shape())
      fail(op, "tensor ", i, " has shape ", tensors[i].shape(), "; expected ", tensors[0].shape());
  }
}

/// Casts the tensors to one dtype, and joins them. A storage type is fine as long as all have it.
Tensor join_promoted(std::string_view op, kernels::Split inverse, TensorSpan tensors) {
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() != dtype) dtype = promote_types(dtype, tensor.dtype(), op);
  }
  const detail::ShortList<Tensor> parts(storage::backend(tensors[0]).pool(), tensors.size());
  std::ranges::transform(tensors, parts.begin(), [&](const Tensor& tensor) { return cast(tensor, dtype); });
  return detail::uncut(inverse, parts);
}

Tensor concat_all(TensorSpan tensors, int axis) {
  constexpr std::string_view op = kernels::Concat::name;
  check_not_empty(op, tensors);
  return join_promoted(op, {resolve_axis(axis, tensors[0].shape(), op)}, tensors);
}

Tensor stack_all(TensorSpan tensors, int axis) {
  constexpr std::string_view op = "stack";
  check_one_shape(op, tensors);
  return join_promoted(op, {detail::resolve_new_axis(axis, tensors[0].shape(), op), true}, tensors);
}

Tensor add_all(TensorSpan tensors) {
  constexpr std::string_view op = "add_n";
  check_one_shape(op, tensors);
  DType dtype = DType::int32;
  for (const Tensor& tensor : tensors) dtype = promote_types(dtype, tensor.dtype(), op);
  Tensor total = cast(tensors[0], dtype);
  for (std::size_t i = 1; i < tensors.size(); ++i) total = std::move(total) + tensors[i];
  return total;
}

std::vector<Tensor> parts_of(kernels::Split kernel, const Tensor& x, std::int64_t count,
                             std::span<const std::int64_t> sizes = {}) {
  std::vector<Tensor> parts(static_cast<std::size_t>(count));
  detail::cut(kernel, x, parts, sizes);
  return parts;
}

}  // namespace

void detail::cut(kernels::Split kernel, const Tensor& x, std::span<Tensor> parts,
                 std::span<const std::int64_t> sizes) {
  const int axis = kernel.axis;
  Layout layout = x.layout();
  if (kernel.drops_axis) {
    layout.shape = without(layout.shape, axis);
    layout.strides = without(layout.strides, axis);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::int64_t size = sizes.empty() ? x.shape()[axis] / std::ssize(parts) : sizes[i];
    if (!kernel.drops_axis) layout.shape[axis] = size;
    parts[i] = storage::view(x, layout);
    layout.offset += size * x.strides()[axis];
  }
  reel::record(kernel, {&x, 1}, parts);
}

Tensor detail::uncut(kernels::Split kernel, std::span<Tensor> parts) {
  if (kernel.drops_axis) {
    for (Tensor& part : parts) part = expand_dims(part, kernel.axis);
  }
  return parts.size() == 1 ? parts[0]
                           : reel::run(kernels::Concat{kernel.axis}, std::span<const Tensor>(parts));
}

TensorSpec kernels::Concat::infer(Inputs inputs) const {
  const Shape& first = inputs[0].shape();
  if (axis < 0 || axis >= first.size()) fail(name, "axis ", axis, " is out of range for shape ", first);
  Shape shape = first;
  for (int i = 1; i < inputs.size(); ++i) {
    const Shape& next = inputs[i].shape();
    if (next.size() != first.size() || detail::without(next, axis) != detail::without(first, axis)) {
      fail(name, "tensor ", i, " has shape ", next, "; expected ", first, " but for axis ", axis);
    }
    if (__builtin_add_overflow(shape[axis], next[axis], &shape[axis]))
      fail(name, "the result has too many elements along axis ", axis);
  }
  return {shape, detail::common_dtype(name, inputs, dtypes::wide_all)};
}

Tensor concat(const std::vector<Tensor>& tensors, int axis) { return concat_all(tensors, axis); }

Tensor concat(std::initializer_list<Tensor> tensors, int axis) { return concat_all(tensors, axis); }

Tensor stack(const std::vector<Tensor>& tensors, int axis) { return stack_all(tensors, axis); }

Tensor stack(std::initializer_list<Tensor> tensors, int axis) { return stack_all(tensors, axis); }

std::vector<Tensor> split(const Tensor& x, std::int64_t count, int axis) {
  const int at = resolve_axis(axis, x.shape(), "split");
  const std::int64_t length = x.shape()[at];
  if (count < 1 || length % count != 0 || !std::in_range<int>(count))
    fail("split", "axis ", axis, " of shape ", x.shape(), " cannot be cut into ", count, " equal parts");
  return parts_of({at}, x, count);
}

std::vector<Tensor> split(const Tensor& x, const std::vector<std::int64_t>& sizes, int axis) {
  const int at = resolve_axis(axis, x.shape(), "split");
  std::vector<std::int64_t> known = sizes;
  const auto open = std::ranges::find(known, -1);
  if (open != known.end()) *open = 0;
  std::int64_t rest = x.shape()[at];
  for (const std::int64_t size : known) {
    if (size < 0) fail("split", "a size is ", size, "; only one may be -1, and none less");
    if (size > rest) fail("split", "the sizes add up to more than axis ", axis, " of shape ", x.shape());
    rest -= size;
  }
  if (open != known.end()) *open = std::exchange(rest, 0);
  if (rest != 0) fail("split", "the sizes leave ", rest, " over of axis ", axis, " of shape ", x.shape());
  return parts_of({at}, x, std::ssize(known), known);
}

std::vector<Tensor> split(const Tensor& x, std::initializer_list<std::int64_t> sizes, int axis) {
  return split(x, std::vector(sizes), axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  const int at = resolve_axis(axis, x.shape(), "unstack");
  if (!std::in_range<int>(x.shape()[at]))
    fail("unstack", "axis ", axis, " of shape ", x.shape(), " gives too many tensors");
  return parts_of({at, true}, x, x.shape()[at]);
}

Tensor add_n(const std::vector<Tensor>& tensors) { return add_all(tensors); }

Tensor add_n(std::initializer_list<Tensor> tensors) { return add_all(tensors); }

}  // namespace reel
