#include <reel/ops/scatter.hpp>

#include <utility>

#include <reel/kernels/gather.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

Tensor combined(ScatterReduction reduction, Tensor a, Tensor b) {
  const auto op = reduction == ScatterReduction::multiply  ? multiply
                  : reduction == ScatterReduction::maximum ? maximum
                                                           : minimum;
  return op(std::move(a), std::move(b));
}

/// `table [rows, width]` with `updates [count, width]` combined into the `rows [count]`, which are in range.
Tensor reduce_into_rows(std::string_view op, Tensor table, const Tensor& rows, const Tensor& updates,
                        ScatterReduction reduction) {
  if (reduction == ScatterReduction::replace)
    return detail::overwrite(op, std::move(table), expand_dims(rows, 1), updates);
  if (reduction == ScatterReduction::add) {
    Tensor sums = unsorted_segment_sum(updates, rows, table.shape(0));
    return std::move(table) + std::move(sums);
  }
  // Sorted, the updates to a row are neighbours. A segmented scan by doubling leaves their total in the last.
  const Tensor order = argsort(rows);
  const Tensor sorted = gather(rows, order);
  const Tensor keys = expand_dims(sorted, 1);
  Tensor totals = gather(updates, order);
  for (std::int64_t distance = 1; distance < rows.size(); distance *= 2) {
    const Range earlier{.stop = -distance};
    const Range later{.start = distance};
    const Tensor own = index(totals, {later});
    const Tensor same_row = equal(index(keys, {earlier}), index(keys, {later}));
    totals = concat({index(totals, {Range{.stop = distance}}),
                     where(same_row, combined(reduction, index(totals, {earlier}), own), own)});
  }
  totals = combined(reduction, gather(table, sorted), totals);
  return detail::overwrite(op, std::move(table), keys, totals);
}

void check_updates(std::string_view op, const Tensor& x, const Tensor& indices, const Tensor& updates,
                   const Shape& picked, ScatterReduction reduction) {
  detail::check_one_device(op, x, indices);
  detail::check_one_device(op, x, updates);
  if (reduction != ScatterReduction::replace) detail::check_dtype(op, "x", x, dtypes::wide_numbers);
  detail::check_dtype(op, "updates", updates, {x.dtype()});
  if (!broadcasts_to(updates.shape(), picked))
    detail::fail(op, "updates of shape ", updates.shape(), " do not broadcast to ", picked);
}

}  // namespace

Tensor tensor_scatter_reduce(Tensor x, const Tensor& indices, const Tensor& updates,
                             ScatterReduction reduction) {
  constexpr std::string_view op = "tensor_scatter_reduce";
  if (reduction == ScatterReduction::replace) return detail::overwrite(op, std::move(x), indices, updates);
  const Shape shape = x.shape();
  if (indices.rank() < 1 || indices.shape(-1) > x.rank())
    detail::fail(op, "indices of shape ", indices.shape(), " are not coordinates in shape ", shape);
  const auto depth = static_cast<int>(indices.shape(-1));
  const Tensor rows = run(kernels::FlatIndex{shape.slice(0, depth), op}, indices);
  const Shape row = detail::tail(shape, depth);
  check_updates(op, x, indices, updates, rows.shape().concat(row), reduction);
  const Tensor all = reshape(broadcast_to(updates, rows.shape().concat(row)), {rows.size(), row.product()});
  x = reshape(x, {shape.slice(0, depth).product(), row.product()});
  return reshape(reduce_into_rows(op, std::move(x), flatten(rows), all, reduction), shape);
}

Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis,
                      ScatterReduction reduction) {
  constexpr std::string_view op = "put_along_axis";
  const int at = resolve_axis(axis, x.shape(), op);
  const Shape picked = detail::replaced(x.shape(), at, indices.rank() == x.rank() ? indices.shape(at) : 1);
  if (indices.rank() != x.rank() || !broadcasts_to(indices.shape(), picked))
    detail::fail(op, "indices have shape ", indices.shape(), "; expected that of x, ", x.shape(),
                 ", but along axis ", at);
  check_updates(op, x, indices, updates, picked, reduction);
  // An element's position is that of the start of its line, and its own along the line.
  const Tensor along = run(kernels::FlatIndex{{x.shape(at)}, op}, reshape(indices, {indices.size(), 1}));
  if (x.size() == 0) return x;
  const Tensor all = reshape(arange(x.size(), {detail::index_dtype(x.size()), x.device()}), x.shape());
  const Tensor lines = run_view(detail::corner(detail::replaced(x.shape(), at, 1)), all);
  const Tensor positions = multiply_add(reshape(along, indices.shape()), dense_strides(x.shape())[at], lines);
  const Tensor column = reshape(broadcast_to(updates, picked), {positions.size(), 1});
  return reshape(reduce_into_rows(op, reshape(x, {x.size(), 1}), flatten(positions), column, reduction),
                 x.shape());
}

}  // namespace reel
