#include <reel/ops/sparse.hpp>

#include <algorithm>
#include <utility>
#include <vector>

#include <reel/kernels/gather.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;

void check_sparse(std::string_view op, const SparseTensor& x) {
  detail::check_size(op, x.shape);
  detail::check_one_device(op, x.indices, x.values);
  if (x.values.rank() != 1) fail(op, "values has shape ", x.values.shape(), "; expected rank 1");
  detail::check_dtype(op, "indices", x.indices, dtypes::indices);
  detail::check_shape(op, "indices", x.indices, {x.values.size(), x.shape.size()});
}

Tensor segment_sum(std::string_view op, const Tensor& x, const Tensor& indices, const Tensor& segment_ids) {
  detail::check_one_device(op, x, indices);
  detail::check_one_device(op, x, segment_ids);
  detail::check_min_rank(op, "x", x, 1);
  detail::check_dtype(op, "x", x, dtypes::numbers);
  const std::vector<int64_t> ids = detail::read_sorted(op, "segment_ids", segment_ids);
  detail::check_shape(op, "indices", indices, segment_ids.shape());
  const int64_t last = ids.empty() ? -1 : ids.back();
  detail::check_size(op, detail::replaced(x.shape(), 0, std::max<int64_t>(last, 0)));
  const Tensor rows = run(kernels::FlatIndex{{x.shape(0)}, op}, expand_dims(indices, 1));
  return unsorted_segment_sum(gather(x, rows), segment_ids, last + 1);
}

}  // namespace

Tensor sparse_to_dense(const SparseTensor& x, const Operand& fill) {
  constexpr std::string_view op = "sparse_to_dense";
  check_sparse(op, x);
  return detail::overwrite(op, detail::filler(op, fill, x.values, x.shape), x.indices, x.values);
}

SparseTensor sparse_reshape(const SparseTensor& x, const Shape& shape) {
  constexpr std::string_view op = "sparse_reshape";
  check_sparse(op, x);
  const std::vector<int64_t> positions = detail::read_positions(op, x.indices, x.shape);
  const Shape whole = detail::complete_shape(op, x.shape, shape);
  return {detail::coordinates(op, positions, whole, x.indices.device(), x.indices.dtype()), x.values, whole};
}

FilledRows sparse_fill_empty_rows(const SparseTensor& x, const Operand& fill) {
  constexpr std::string_view op = "sparse_fill_empty_rows";
  check_sparse(op, x);
  const std::vector<int64_t> old_positions = detail::read_positions(op, x.indices, x.shape);
  if (x.shape.empty()) fail(op, "shape [] has no rows");
  const int64_t row_size = detail::tail(x.shape, 1).product();
  if (row_size == 0 && x.shape[0] > 0)
    fail(op, "the rows of shape ", x.shape, " have no room for an element");
  const Tensor candidates = concat({x.values, expand_dims(detail::filler(op, fill, x.values, {}))});
  const auto row_of = [&](std::size_t i) { return static_cast<std::size_t>(old_positions[i] / row_size); };

  // A counting sort by row. `next` first counts each row's elements, and then tells where the next one goes.
  std::vector<int64_t> next = detail::host_vector(op, x.shape[0]);
  for (std::size_t i = 0; i < old_positions.size(); ++i) ++next[row_of(i)];
  std::vector<std::uint8_t> was_empty(next.size());
  std::vector<int64_t> positions;
  for (std::size_t row = 0; row < next.size(); ++row) {
    const auto count = static_cast<std::size_t>(std::exchange(next[row], std::ssize(positions)));
    was_empty[row] = count == 0 ? 1 : 0;
    positions.insert(positions.end(), std::max<std::size_t>(count, 1), static_cast<int64_t>(row) * row_size);
  }
  std::vector<int64_t> sources(positions.size(), x.values.size());
  std::vector<int64_t> places(old_positions.size());
  for (std::size_t i = 0; i < old_positions.size(); ++i) {
    places[i] = next[row_of(i)]++;
    positions[static_cast<std::size_t>(places[i])] = old_positions[i];
    sources[static_cast<std::size_t>(places[i])] = static_cast<int64_t>(i);
  }

  const Device device = x.values.device();
  return {{detail::coordinates(op, positions, x.shape, device, x.indices.dtype()),
           detail::pick(candidates, sources), x.shape},
          tensor(was_empty, {DType::boolean, device}),
          detail::index_vector(op, places, device)};
}

Tensor sparse_segment_sum(const Tensor& x, const Tensor& indices, const Tensor& segment_ids) {
  return segment_sum("sparse_segment_sum", x, indices, segment_ids);
}

Tensor sparse_segment_mean(const Tensor& x, const Tensor& indices, const Tensor& segment_ids) {
  constexpr std::string_view op = "sparse_segment_mean";
  Tensor sums = segment_sum(op, detail::to_real(op, x), indices, segment_ids);
  const Shape column = Shape{sums.shape(0)}.concat(Shape::filled(sums.rank() - 1, 1));
  return std::move(sums) / reshape(maximum(bincount(segment_ids, column[0]), 1), column);
}

}  // namespace reel
