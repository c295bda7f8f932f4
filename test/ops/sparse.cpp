// The sparse and the ragged ops.

#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Sparse and ragged tensors");

using std::int64_t;

Input ints(const std::vector<double>& values) { return given({values.size()}, values, DType::int32); }

/// The shapes of these ops' results depend on the data, so a GPU hands the indices to the host.
void allow_host_work(Record& record) {
  for (Case& each : record.cases) each.options.may_fall_back = true;
}

/// A reference that is the same whatever the inputs.
std::function<Array(Arrays)> always(const Shape& shape, const std::vector<double>& values) {
  return [=](Arrays) { return Array(shape, values); };
}

/// A reference made of the rows of the first input. -1 stands for the second input, which is broadcast to a
/// row.
std::function<Array(Arrays)> rows(const Shape& shape, const std::vector<double>& sources) {
  return [=](Arrays x) {
    const Array table(shape, sources);
    return tabulate(shape.concat(x[0].shape().slice(1, x[0].rank())), [&](const Index& i) {
      const int64_t source = table.integer(i.slice(0, shape.size()));
      const Index rest = i.slice(shape.size(), i.size());
      return source < 0 ? x[1][rest] : x[0][Index{source}.concat(rest)];
    });
  };
}

/// Four elements out of order in a 4 by 3 matrix, whose rows 1 and 3 are empty.
SparseTensor matrix(const Tensor& values) {
  return {tensor({{2, 2}, {0, 1}, {2, 0}, {0, 2}}, {.device = values.device()}), values, {4, 3}};
}

SparseTensor with_ones(const Tensor& coordinates, const Shape& shape) {
  return {expand_dims(coordinates), zeros({1}), shape};
}

REEL_RECORD(sparse_to_dense, .tfjs = "sparseToDense", .torch = "Tensor.to_dense") {
  record.check(
      {real({4}), real({})}, [](Tensors x) { return sparse_to_dense(matrix(x[0]), x[1]); },
      rows({4, 3}, {-1, 1, 3, -1, -1, -1, 2, -1, 0, -1, -1, -1}));
  record.check(
      {ints({7, 8, 9}), given({3, 1}, {2, 0, 2}, DType::int64)},
      [](Tensors x) { return sparse_to_dense({x[1], x[0], {4}}, 5); }, always({4}, {8, 5, 9, 5}));
  record.refuses("sparse_to_dense: index 3 is out of range",
                 [] { return sparse_to_dense(with_ones(tensor({0, 3}), {4, 3})); });
  record.refuses("indices has shape [1, 1]; expected [1, 2]",
                 [] { return sparse_to_dense(with_ones(tensor({0}), {4, 3})); });
  record.refuses("the fill value is int32", [] { return sparse_to_dense(matrix(zeros({4})), tensor(1)); });
}

REEL_RECORD(sparse_reshape, .tfjs = "sparse.sparseReshape", .torch = "-") {
  record.check(
      {real({4}), real({})},
      [](Tensors x) { return sparse_to_dense(sparse_reshape(matrix(x[0]), {2, -1, 2}), x[1]); },
      rows({2, 3, 2}, {-1, 1, 3, -1, -1, -1, 2, -1, 0, -1, -1, -1}));
  const auto far = [](DType dtype, const Shape& shape) {
    return sparse_reshape(with_ones(tensor({99999, 7}, {dtype}), {100000, 100000}), shape).indices;
  };
  record.check({}, [=](Tensors) { return far(DType::int32, {-1, 10}); }, always({1, 2}, {999990000, 7}),
               {.dtype = DType::int32});
  record.check({}, [=](Tensors) { return far(DType::int64, {-1}); }, always({1, 1}, {9999900007}),
               {.dtype = DType::int64});
  record.refuses("sparse_reshape: the index 9999900007 does not fit int32",
                 [=] { return far(DType::int32, {-1}); });
  record.refuses("sparse_reshape: the 12 elements of shape [4, 3] do not make shape [5, -1]",
                 [] { return sparse_reshape(matrix(zeros({4})), {5, -1}).indices; });
  allow_host_work(record);
}

REEL_RECORD(sparse_fill_empty_rows, .tfjs = "sparse.sparseFillEmptyRows", .torch = "-") {
  const auto fill = [](Tensors x) { return sparse_fill_empty_rows(matrix(x[0]), x[1]); };
  const std::vector<Input> inputs{real({4}), real({})};
  record.check(inputs, [=](Tensors x) { return fill(x).filled.values; }, rows({6}, {1, 3, -1, 0, 2, -1}));
  record.check(inputs, [=](Tensors x) { return fill(x).filled.indices; },
               always({6, 2}, {0, 1, 0, 2, 1, 0, 2, 2, 2, 0, 3, 0}), {.dtype = DType::int32});
  record.check(inputs, [=](Tensors x) { return fill(x).was_empty; }, always({4}, {0, 1, 0, 1}),
               {.dtype = DType::boolean});
  record.check(inputs, [=](Tensors x) { return fill(x).positions; }, always({4}, {3, 0, 4, 1}),
               {.dtype = DType::int32});
  record.refuses("sparse_fill_empty_rows: index 4 is out of range",
                 [] { return sparse_fill_empty_rows(with_ones(tensor({4, 0}), {4, 3})).positions; });
  record.refuses("no room", [] {
    return sparse_fill_empty_rows({zeros({0, 2}, {DType::int32}), zeros({0}), {2, 0}}).positions;
  });
  allow_host_work(record);
}

void check_segments(Record& record, Tensor (*op)(const Tensor&, const Tensor&, const Tensor&), bool mean) {
  for (const std::vector<double>& ids : {std::vector<double>{0, 0, 1}, {1, 1, 1, 4, 5, 5}, {}}) {
    record.check(
        {real({4, 2}), integers({ids.size()}, 0, 3), ints(ids)},
        [=](Tensors x) { return op(x[0], x[1], x[2]); },
        [=](Arrays x) {
          return tabulate({ids.empty() ? 0 : static_cast<int64_t>(ids.back()) + 1, 2}, [&](const Index& i) {
            const auto inside = [&](const Index& j) { return x[2].integer(j) == i[0]; };
            const double total = sum_over(
                {ids.size()}, [&](const Index& j) { return inside(j) ? x[0][{x[1].integer(j), i[1]}] : 0; });
            return mean ? total / std::fmax(sum_over({ids.size()}, inside), 1) : total;
          });
        });
  }
  const std::string name = record.name;
  record.refuses(name + ": segment_ids must be sorted",
                 [=] { return op(zeros({4}), tensor({0, 1}), tensor({1, 0})); });
  record.refuses("-1 is less than 0", [=] { return op(zeros({4}), tensor({0}), tensor({-1})); });
  record.refuses(name + ": index 4 is out of range",
                 [=] { return op(zeros({4}), tensor({4}), tensor({0})); });
  record.refuses("too many elements", [=] { return op(zeros({4}), tensor({0}), tensor({INT64_MAX})); });
}

REEL_RECORD(sparse_segment_sum, .tfjs = "sparse.sparseSegmentSum", .torch = "-") {
  check_segments(record, sparse_segment_sum, false);
  allow_host_work(record);
}

REEL_RECORD(sparse_segment_mean, .tfjs = "sparse.sparseSegmentMean", .torch = "-") {
  check_segments(record, sparse_segment_mean, true);
  allow_host_work(record);
}

/// With the five values named by their positions: [[[0, 1], []], [], [[2], [3, 4]]].
RaggedTensor nested(const Tensor& values) {
  const TensorOptions options{.device = values.device()};
  return {{tensor({0, 2, 2, 4}, options), tensor({0, 2, 2, 3, 5}, options)}, values};
}

REEL_RECORD(ragged_splits, .torch = "-") {
  record.check(
      {ints({1, 1, 3})}, [](Tensors x) { return ragged_splits(x[0], 5); }, always({6}, {0, 0, 2, 2, 3, 3}));
  record.refuses("ragged_splits: the row id 3 is out of range for 3 rows",
                 [] { return ragged_splits(tensor({3}), 3); });
  record.refuses("must be sorted", [] { return ragged_splits(tensor({1, 0}), 3); });
  allow_host_work(record);
}

REEL_RECORD(ragged_gather, .tfjs = "raggedGather", .torch = "-") {
  const auto check = [&](const Input& indices, const std::vector<double>& sources,
                         const std::vector<double>& splits) {
    const auto op = [](Tensors x) { return ragged_gather(nested(x[0]), x[1]); };
    record.check(
        {real({5, 2}), indices}, [=](Tensors x) { return op(x).values; }, rows({sources.size()}, sources));
    record.check({real({5}), indices}, [=](Tensors x) { return concat(op(x).splits); },
                 always({splits.size()}, splits), {.dtype = DType::int32});
  };
  check(ints({2, 1, 2}), {2, 3, 4, 2, 3, 4}, {0, 2, 2, 4, 0, 1, 3, 4, 6});
  check(given({}, {0}, DType::int32), {0, 1}, {0, 2, 2});
  check(given({2, 1}, {1, 0}, DType::int64), {0, 1}, {0, 1, 2, 0, 0, 2, 0, 2, 2});
  check(ints({}), {}, {0, 0});
  record.refuses("ragged_gather: index 3 is out of range",
                 [] { return ragged_gather(nested(zeros({5})), tensor({3})).values; });
  record.refuses("the splits of level 1 end at 5, but it has only 4 items",
                 [] { return ragged_gather(nested(zeros({4})), tensor({0})).values; });
  record.refuses("there are no splits", [] { return ragged_gather({{}, zeros({4})}, tensor({0})).values; });
  allow_host_work(record);
}

REEL_RECORD(ragged_range, .tfjs = "raggedRange", .torch = "-") {
  const auto op = [](Tensors x) { return ragged_range(x[0], x[1], x[2]); };
  const std::vector<Input> whole{ints({0, 5, 8}), ints({5, 1, 8}), ints({2, -3, 1})};
  record.check(whole, [=](Tensors x) { return op(x).values; }, always({5}, {0, 2, 4, 5, 2}));
  record.check(whole, [=](Tensors x) { return op(x).splits[0]; }, always({4}, {0, 3, 5, 5}));
  record.check(
      {real({2}, 0, 0.1), given({2}, {2.5, 0.5}), real({}, 1, 1.1)}, [=](Tensors x) { return op(x).values; },
      [](Arrays x) {
        const double start = x[0][0];
        const double step = x[2][{}];
        return Array({4}, {start, start + step, start + 2 * step, x[0][1]});
      });
  // 0.7F is a little less than 0.7.
  record.check({given({}, {0}), given({}, {7}), given({}, {0.7})}, [=](Tensors x) { return op(x).splits[0]; },
               always({2}, {0, 10}), {.dtype = DType::int32, .float64 = false});
  record.refuses("in steps of 0", [=] { return op({tensor(0), tensor(-1), tensor(0)}).values; });
  record.refuses("expected at most 2147483647 elements",
                 [=] { return op({tensor(0.F), tensor(1e10F), tensor(1.F)}).values; });
  record.refuses("vectors of one length",
                 [=] { return op({tensor({0}), tensor({1, 2}), tensor(1)}).values; });
  allow_host_work(record);
}

REEL_RECORD(ragged_to_dense, .tfjs = "raggedTensorToTensor", .torch = "nested.to_padded_tensor") {
  const auto to = [](const Shape& shape) {
    return [=](Tensors x) { return ragged_to_dense(nested(x[0]), x[1], shape); };
  };
  record.check({real({5}), real({})}, to({}), rows({3, 2, 2}, {0, 1, -1, -1, -1, -1, -1, -1, 2, -1, 3, 4}));
  record.check({real({5, 2}), real({2})}, to({4, -1, 1, 2}), rows({4, 2, 1}, {0, -1, -1, -1, 2, 3, -1, -1}));
  record.check({real({5}), real({})}, to({1, 1, 3}), rows({1, 1, 3}, {0, 1, -1}));
  record.check({real({5}), real({})}, to({2, 0, -1}), rows({2, 0, 2}, {}));
  record.refuses("ragged_to_dense: the shape is [3, 2]; expected rank 3",
                 [=] { return to({3, 2})({zeros({5}), zeros({})}); });
  record.refuses("does not end like", [=] { return to({3, 2, 2, 3})({zeros({5, 2}), zeros({})}); });
  record.refuses("a fill value of shape [3] does not broadcast to [2]",
                 [=] { return to({})({zeros({5, 2}), zeros({3})}); });
  record.refuses("splits must be sorted", [] { return ragged_to_dense({{tensor({0, 2, 1})}, zeros({2})}); });
  allow_host_work(record);
}

}  // namespace
}  // namespace reel::test
