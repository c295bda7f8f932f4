#include <reel/ops/sort.hpp>

#include <limits>

#include <reel/kernels/sort.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "to_number.hpp"

namespace reel {
namespace {

using detail::fail;

constexpr std::int64_t most_indices = std::numeric_limits<std::int32_t>::max();

/// That `count` elements can be picked from each row of `x`, and numbered.
void check_rows(std::string_view op, std::string_view role, const Tensor& x, std::int64_t count) {
  detail::check_min_rank(op, role, x, 1);
  const std::int64_t length = x.shape().back();
  if (length > most_indices) fail(op, "an axis of size ", length, " is too long for int32 indices");
  if (count < 0 || count > length) fail(op, "k is ", count, "; expected 0 to the size of the axis, ", length);
}

Tensor first_indices(std::string_view op, const Tensor& rows, std::int64_t count, bool descending) {
  check_rows(op, "x", rows, count);
  return run(kernels::ArgSort{count, descending}, detail::to_number(op, rows));
}

/// The first `count` elements along `axis` in a sort. Gathering them is what gives them a gradient.
TopK first_elements(std::string_view op, const Tensor& x, int axis, std::int64_t count, bool descending) {
  const int last = x.rank() - 1;
  const Tensor rows = moveaxis(x, axis, last);
  const Tensor indices = first_indices(op, rows, count, descending);
  const Tensor values = gather(rows, indices, {.axis = last, .batch_dims = last});
  return {moveaxis(values, last, axis), moveaxis(indices, last, axis)};
}

}  // namespace

TensorSpec kernels::ArgSort::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  check_rows(name, "x", x, count);
  detail::check_dtype(name, "x", x, dtypes::wide_numbers);
  return {detail::replaced(x.shape(), x.rank() - 1, count), DType::int32};
}

TensorSpec kernels::SearchSorted::infer(Inputs inputs) const {
  const Shape& sorted = inputs[0].shape();
  const Shape& values = inputs[1].shape();
  check_rows(name, "sorted", inputs[0], 0);
  detail::common_dtype(name, inputs, dtypes::wide_numbers);
  const int batch = sorted.size() - 1;
  if (batch > 0 && (values.size() != sorted.size() || values.slice(0, batch) != sorted.slice(0, batch)))
    fail(name, "sorted has shape ", sorted, " and values ", values,
         "; expected only the last axis to differ");
  return {values, DType::int32};
}

Tensor sort(const Tensor& x, int axis, const SortOptions& options) {
  const int along = resolve_axis(axis, x.shape(), "sort");
  return first_elements("sort", x, along, x.shape(along), options.descending).values;
}

Tensor argsort(const Tensor& x, int axis, const SortOptions& options) {
  const int along = resolve_axis(axis, x.shape(), "argsort");
  return moveaxis(first_indices("argsort", moveaxis(x, along, -1), x.shape(along), options.descending), -1,
                  along);
}

TopK top_k(const Tensor& x, std::int64_t k, const TopKOptions& options) {
  return first_elements("top_k", x, resolve_axis(options.axis, x.shape(), "top_k"), k, options.largest);
}

Tensor in_top_k(const Tensor& predictions, const Tensor& targets, std::int64_t k) {
  constexpr std::string_view op = "in_top_k";
  detail::check_min_rank(op, "predictions", predictions, 1);
  detail::check_dtype(op, "targets", targets, dtypes::indices);
  detail::check_shape(op, "targets", targets, predictions.shape().slice(0, predictions.rank() - 1));
  Tensor target = cast(targets, DType::int32);
  // Narrowing wraps, which must not bring a target into range.
  if (targets.dtype() == DType::int64)
    target = where(abs(cast(targets, DType::float32)) <= 0x1p31, target, -1);
  return any(equal(first_indices(op, predictions, k, true), expand_dims(target, -1)), -1);
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, const SearchSortedOptions& options) {
  constexpr std::string_view op = kernels::SearchSorted::name;
  const DType dtype = promote_types(DType::int32, promote_types(sorted.dtype(), values.dtype(), op), op);
  return run(kernels::SearchSorted{options.side == Side::right}, cast(sorted, dtype), cast(values, dtype));
}

Tensor isin(const Tensor& x, const Tensor& values) {
  detail::check_one_device("isin", x, values);
  const DType dtype = promote_types(DType::int32, promote_types(x.dtype(), values.dtype(), "isin"), "isin");
  if (values.size() == 0) return zeros_like(x, {DType::boolean});
  const Tensor sorted = sort(flatten(cast(stop_gradient(values), dtype)));
  const Tensor wanted = flatten(cast(stop_gradient(x), dtype));
  return reshape(equal(gather(sorted, minimum(searchsorted(sorted, wanted), values.size() - 1)), wanted),
                 x.shape());
}

}  // namespace reel
