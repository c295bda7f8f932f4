#include <reel/ops/grid.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/backend.hpp>
#include <reel/default_float.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::Number;
using std::int64_t;

/// The vector of `element(i)`. It is computed on the host, so that every device gets the same bits.
template <class F>
Tensor tabulate(std::string_view op, int64_t count, DType dtype, const Device& device, const F& element) {
  using T = decltype(element(0));
  detail::check_size(op, {count});
  const Device target = detail::device_or_default(device);
  const detail::Scratch<T> values(target.backend().pool(), count);
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return detail::from_host(values.data(), static_cast<std::size_t>(count), dtype_of<T>, {count},
                           {dtype, target});
}

void check_fits(double value, DType dtype) {
  if ((dtype == DType::int32 && (value < INT32_MIN || value > INT32_MAX)) ||
      (dtype == DType::uint8 && (value < 0 || value > UINT8_MAX))) {
    fail("arange", "the element ", value, " does not fit ", dtype);
  }
}

Tensor integer_range(int64_t start, int64_t stop, int64_t step, DType dtype, const Device& device) {
  // The distance between two int64 needs all 64 bits of an unsigned number.
  const auto bits = [](int64_t value) { return static_cast<std::uint64_t>(value); };
  std::uint64_t count = 0;
  if (step > 0 && start < stop) count = (bits(stop) - bits(start) - 1) / bits(step) + 1;
  if (step < 0 && start > stop) count = (bits(start) - bits(stop) - 1) / (0 - bits(step)) + 1;
  const auto length = static_cast<int64_t>(std::min(count, bits(INT64_MAX)));
  const auto element = [&](int64_t i) { return static_cast<int64_t>(bits(start) + bits(i) * bits(step)); };
  if (length > 0) {
    for (const int64_t end : {start, element(length - 1)}) check_fits(static_cast<double>(end), dtype);
  }
  return tabulate("arange", length, dtype, device, element);
}

Tensor real_range(double start, double stop, double step, DType dtype, const Device& device) {
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step))
    fail("arange", "start ", start, ", stop ", stop, " and step ", step, " must be finite");
  const auto length = static_cast<int64_t>(std::clamp(std::ceil((stop - start) / step), 0.0, 0x1p62));
  const auto element = [&](int64_t i) { return start + static_cast<double>(i) * step; };
  if (length > 0) {
    for (const double end : {start, element(length - 1)}) check_fits(std::trunc(end), dtype);
  }
  return tabulate("arange", length, dtype, device, element);
}

/// Where diagonal `offset` lies in each of a stack of matrices whose rows are laid end to end.
kernels::Slice flat_diagonal(const Shape& stack, int64_t rows, int64_t columns, int64_t offset) {
  const int64_t row = -std::clamp<int64_t>(offset, -rows, 0);
  const int64_t column = std::clamp<int64_t>(offset, 0, columns);
  kernels::Slice region = detail::corner(stack.concat(std::min(rows - row, columns - column)));
  region.begin.back() = row * columns + column;
  region.step.back() = columns + 1;
  return region;
}

/// Matrices of zeros with the vectors along the last axis of `x` on a diagonal, which they must fill.
Tensor embed_diagonal(std::string_view op, const Tensor& x, int64_t rows, int64_t columns, int64_t offset) {
  const Shape stack = x.shape().slice(0, x.rank() - 1);
  detail::check_size(op, stack.concat({rows, columns}));
  const kernels::Embed kernel{stack.concat(rows * columns), flat_diagonal(stack, rows, columns, offset)};
  return reshape(run(kernel, x), stack.concat({rows, columns}));
}

Tensor embed_in_squares(std::string_view op, const Tensor& x, int64_t offset) {
  if (!std::in_range<int>(offset)) fail(op, "the offset ", offset, " gives too many elements");
  const int64_t size = x.shape(-1) + std::abs(offset);
  return embed_diagonal(op, x, size, size, offset);
}

}  // namespace

Tensor arange(Number start, Number stop, Number step, const TensorOptions& options) {
  if (step.real == 0) fail("arange", "the step must not be 0");
  if (start.is_integer && stop.is_integer && step.is_integer) {
    return integer_range(start.integer, stop.integer, step.integer, options.dtype.value_or(DType::int32),
                         options.device);
  }
  return real_range(start.real, stop.real, step.real, options.dtype.value_or(default_float()),
                    options.device);
}

Tensor arange(Number start, Number stop, const TensorOptions& options) {
  return arange(start, stop, 1, options);
}

Tensor arange(Number stop, const TensorOptions& options) { return arange(0, stop, 1, options); }

Tensor linspace(double start, double stop, int64_t count, const TensorOptions& options) {
  constexpr std::string_view op = "linspace";
  if (count < 0) fail(op, "count is ", count, "; expected 0 or more");
  if (!std::isfinite(stop - start)) fail(op, "the distance from ", start, " to ", stop, " must be finite");
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  return tabulate(op, count, options.dtype.value_or(default_float()), options.device, [&](int64_t i) {
    return i > 0 && i == count - 1 ? stop : start + static_cast<double>(i) * step;
  });
}

Tensor eye(const Shape& shape, const TensorOptions& options) {
  constexpr std::string_view op = "eye";
  if (shape.empty()) fail(op, "shape [] has no size; expected one or more");
  const Shape whole = shape.size() == 1 ? shape.concat(shape) : shape;
  detail::check_size(op, whole);
  const int64_t rows = whole[whole.size() - 2];
  const int64_t columns = whole.back();
  detail::check_room(op, {rows, columns});
  return broadcast_to(embed_diagonal(op, ones({std::min(rows, columns)}, options), rows, columns, 0), whole);
}

Tensor one_hot(const Tensor& indices, int64_t depth, const OneHotOptions& options) {
  constexpr std::string_view op = "one_hot";
  if (depth < 0 || depth > INT32_MAX) fail(op, "depth is ", depth, "; expected 0 to ", INT32_MAX);
  detail::check_dtype(op, "indices", indices, dtypes::indices);
  const int axis = detail::resolve_new_axis(options.axis, indices.shape(), op);
  detail::check_room(op, indices.shape().concat(depth));
  // A cast would wrap an int64 index into range.
  const Tensor narrow = indices.dtype() == DType::int32
                            ? indices
                            : run(kernels::FlatIndex{{depth}, op, true, true}, expand_dims(indices, -1));
  const Tensor positions = reshape(arange(depth, {.device = indices.device()}),
                                   Shape{depth}.concat(Shape::filled(indices.rank() - axis, 1)));
  const Tensor hot = equal(expand_dims(narrow, axis), positions);
  if (options.on == 1 && options.off == 0) return cast(hot, options.dtype);
  return gather(tensor({options.off, options.on}, {options.dtype, indices.device()}),
                cast(hot, DType::int32));
}

Tensor diag(const Tensor& x, int64_t offset) {
  constexpr std::string_view op = "diag";
  if (x.rank() == 2) return diagonal(x, offset);
  if (x.rank() != 1) fail(op, "x has shape ", x.shape(), "; expected a vector or a matrix");
  return embed_in_squares(op, x, offset);
}

Tensor diagonal(const Tensor& x, int64_t offset) {
  detail::check_min_rank("diagonal", "x", x, 2);
  return run_view(flat_diagonal(x.shape().slice(0, x.rank() - 2), x.shape(-2), x.shape(-1), offset),
                  flatten(x, -2));
}

Tensor diag_embed(const Tensor& x, int64_t offset) {
  constexpr std::string_view op = "diag_embed";
  detail::check_min_rank(op, "x", x, 1);
  if (x.rank() == max_rank) fail(op, "shape ", x.shape(), " has the most axes that a tensor can have");
  return embed_in_squares(op, x, offset);
}

Tensor tensor_diag(const Tensor& x) {
  constexpr std::string_view op = "tensor_diag";
  if (2 * x.rank() > max_rank) fail(op, "shape ", x.shape(), " twice over has more than ", max_rank, " axes");
  detail::check_size(op, x.shape().concat(x.shape()));
  return reshape(embed_diagonal(op, flatten(x), x.size(), x.size(), 0), x.shape().concat(x.shape()));
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, const MeshgridOptions& options) {
  constexpr std::string_view op = "meshgrid";
  if (vectors.size() > max_rank)
    fail(op, "there are ", vectors.size(), " vectors; expected at most ", max_rank);
  const auto rank = static_cast<int>(vectors.size());
  const auto axis_of = [&](int k) {
    return options.indexing == GridIndexing::xy && rank > 1 && k < 2 ? 1 - k : k;
  };
  Shape shape = Shape::filled(rank, 0);
  for (int k = 0; k < rank; ++k) shape[axis_of(k)] = vectors[static_cast<std::size_t>(k)].size();
  detail::check_size(op, shape);
  std::vector<Tensor> grids;
  grids.reserve(vectors.size());
  for (const Tensor& vector : vectors) {
    Shape line = Shape::filled(rank, 1);
    line[axis_of(static_cast<int>(grids.size()))] = vector.size();
    grids.push_back(broadcast_to(reshape(vector, line), shape));
  }
  return grids;
}

}  // namespace reel
