#include <reel/ops/ragged.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "indices.hpp"

namespace reel {
namespace {

using detail::fail;
using std::int64_t;
using Integers = std::vector<int64_t>;

/// One level of a ragged tensor, on the host.
struct Level {
  Integers splits;

  int64_t rows() const { return std::ssize(splits) - 1; }
  int64_t begin(int64_t row) const { return splits[static_cast<std::size_t>(row)]; }
  int64_t length(int64_t row) const { return begin(row + 1) - begin(row); }
  int64_t longest() const {
    int64_t most = 0;
    for (int64_t row = 0; row < rows(); ++row) most = std::max(most, length(row));
    return most;
  }
};

std::vector<Level> read_levels(std::string_view op, const RaggedTensor& x) {
  if (x.splits.empty()) fail(op, "there are no splits; expected at least one level");
  detail::check_min_rank(op, "values", x.values, 1);
  std::vector<Level> levels(x.splits.size());
  int64_t items = x.values.shape(0);
  for (std::size_t k = levels.size(); k-- > 0;) {
    detail::check_one_device(op, x.values, x.splits[k]);
    levels[k].splits = detail::read_sorted(op, "splits", x.splits[k]);
    if (levels[k].splits.empty())
      fail(op, "the splits of level ", k, " are empty; expected one more than its rows");
    if (levels[k].splits.back() > items)
      fail(op, "the splits of level ", k, " end at ", levels[k].splits.back(), ", but it has only ", items,
           " items");
    items = levels[k].rows();
  }
  return levels;
}

/// `wanted` with each -1 replaced by what is needed.
Shape dense_shape(std::string_view op, const std::vector<Level>& levels, const Tensor& values,
                  const Shape& wanted) {
  if (std::ssize(levels) + values.rank() > max_rank)
    fail(op, levels.size(), " levels of values of shape ", values.shape(), " give more than ", max_rank,
         " axes");
  Shape shape{levels[0].rows()};
  for (const Level& level : levels) shape.push_back(level.longest());
  const int ragged_axes = shape.size();
  shape = shape.concat(detail::tail(values.shape(), 1));
  if (!wanted.empty() && wanted.size() != shape.size())
    fail(op, "the shape is ", wanted, "; expected rank ", shape.size());
  for (int axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] == -1) continue;
    if (axis >= ragged_axes && wanted[axis] != shape[axis])
      fail(op, "shape ", wanted, " does not end like the values' shape ", values.shape());
    shape[axis] = wanted[axis];
  }
  detail::check_size(op, shape);
  return shape;
}

}  // namespace

Tensor ragged_splits(const Tensor& row_ids, int64_t rows) {
  constexpr std::string_view op = "ragged_splits";
  const Integers ids = detail::read_sorted(op, "row_ids", row_ids);
  detail::check_size(op, {rows});
  if (!ids.empty() && ids.back() >= rows)
    fail(op, "the row id ", ids.back(), " is out of range for ", rows, " rows");
  Integers splits = detail::host_vector(op, rows + 1);
  for (const int64_t id : ids) ++splits[static_cast<std::size_t>(id) + 1];
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return detail::index_vector(op, splits, row_ids.device());
}

RaggedTensor ragged_gather(const RaggedTensor& x, const Tensor& indices) {
  constexpr std::string_view op = "ragged_gather";
  const std::vector<Level> levels = read_levels(op, x);
  detail::check_one_device(op, x.values, indices);
  Integers rows = detail::read_positions(op, reshape(indices, {indices.size(), 1}), {levels[0].rows()});

  RaggedTensor y;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    Integers splits = detail::host_vector(op, indices.shape().slice(0, axis).product() + 1);
    for (std::size_t i = 0; i < splits.size(); ++i) splits[i] = static_cast<int64_t>(i) * indices.shape(axis);
    y.splits.push_back(detail::index_vector(op, splits, indices.device()));
  }
  for (const Level& level : levels) {
    Integers splits{0};
    for (const int64_t row : rows) {
      splits.push_back(splits.back() + level.length(row));
      if (splits.back() > INT32_MAX) fail(op, "the result has too many elements for int32 splits");
    }
    Integers items = detail::host_vector(op, splits.back());
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::iota(items.begin() + splits[i], items.begin() + splits[i + 1], level.begin(rows[i]));
    y.splits.push_back(detail::index_vector(op, splits, indices.device()));
    rows = std::move(items);
  }
  if (indices.rank() == 0) y.splits.erase(y.splits.begin());
  y.values = detail::pick(x.values, rows);
  return y;
}

RaggedTensor ragged_range(const Tensor& starts, const Tensor& stops, const Tensor& steps) {
  constexpr std::string_view op = "ragged_range";
  DType dtype = DType::int32;
  Shape shape;
  for (const Tensor& given : {starts, stops, steps}) {
    detail::check_one_device(op, starts, given);
    detail::check_dtype(op, "an input", given, dtypes::numbers);
    if (given.rank() > 1 || (given.rank() == 1 && !shape.empty() && given.shape() != shape)) {
      fail(op, "the shapes are ", starts.shape(), ", ", stops.shape(), " and ", steps.shape(),
           "; expected scalars, or vectors of one length");
    }
    dtype = promote_types(dtype, given.dtype(), op);
    if (given.rank() == 1) shape = given.shape();
  }
  const auto each_row = [&](const Tensor& given) {
    return broadcast_to(cast(given, dtype), {shape.product()});
  };
  detail::count_host_work(op, starts);
  const std::vector<double> start = each_row(starts).to_vector<double>();
  const std::vector<double> stop = each_row(stops).to_vector<double>();
  const std::vector<double> step = each_row(steps).to_vector<double>();

  Integers splits{0};
  for (std::size_t row = 0; row < start.size(); ++row) {
    // In the precision of the values, or a step that float32 has rounded down would give one more of them.
    const double quotient = dtype == DType::float32
                                ? static_cast<float>(stop[row] - start[row]) / static_cast<float>(step[row])
                                : (stop[row] - start[row]) / step[row];
    if (step[row] == 0 || std::isnan(quotient) ||
        std::ceil(quotient) > static_cast<double>(INT32_MAX - splits.back())) {
      fail(op, "row ", row, " goes from ", start[row], " to ", stop[row], " in steps of ", step[row],
           "; expected at most ", INT32_MAX, " elements in all");
    }
    splits.push_back(splits.back() + static_cast<int64_t>(std::max(std::ceil(quotient), 0.0)));
  }
  Integers rows = detail::host_vector(op, splits.back());
  Integers offsets = detail::host_vector(op, splits.back());
  for (std::size_t row = 0; row < start.size(); ++row) {
    std::fill(rows.begin() + splits[row], rows.begin() + splits[row + 1], static_cast<int64_t>(row));
    std::iota(offsets.begin() + splits[row], offsets.begin() + splits[row + 1], 0);
  }
  return {{detail::index_vector(op, splits, starts.device())},
          multiply_add(tensor(offsets, {dtype, starts.device()}), detail::pick(each_row(steps), rows),
                       detail::pick(each_row(starts), rows))};
}

Tensor ragged_to_dense(const RaggedTensor& x, const Operand& fill, const Shape& shape) {
  constexpr std::string_view op = "ragged_to_dense";
  const std::vector<Level> levels = read_levels(op, x);
  const Shape whole = dense_shape(op, levels, x.values, shape);
  const Tensor candidates =
      concat({x.values, expand_dims(detail::filler(op, fill, x.values, detail::tail(x.values.shape(), 1)))});

  // For each place along the axes so far, which row of the next level it holds, or -1.
  Integers sources = detail::host_vector(op, whole[0]);
  for (int64_t row = 0; row < whole[0]; ++row)
    sources[static_cast<std::size_t>(row)] = row < levels[0].rows() ? row : -1;
  int axis = 0;
  for (const Level& level : levels) {
    const int64_t width = whole[++axis];
    Integers items = detail::host_vector(op, std::ssize(sources) * width);
    auto item = items.begin();
    for (const int64_t row : sources) {
      for (int64_t i = 0; i < width; ++i)
        *item++ = row >= 0 && i < level.length(row) ? level.begin(row) + i : -1;
    }
    sources = std::move(items);
  }
  std::ranges::replace(sources, -1, x.values.shape(0));
  return reshape(detail::pick(candidates, sources), whole);
}

}  // namespace reel
