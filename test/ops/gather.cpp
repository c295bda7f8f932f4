#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Gathering, scattering and selecting");

using std::int64_t;

Dims from(const Dims& dims, int first) { return dims.slice(first, dims.size()); }

Input below(const Shape& shape, int64_t length, DType dtype = DType::int32) {
  return integers(shape, 0, static_cast<double>(length - 1), dtype);
}

void check_gather(Record& record, const Input& table, const Input& indices, GatherOptions given = {},
                  CaseOptions options = {}) {
  record.check(
      {table, indices}, [=](Tensors x) { return gather(x[0], x[1], given); },
      [=](Arrays x) {
        const int axis = given.axis < 0 ? given.axis + x[0].rank() : given.axis;
        const int batch = given.batch_dims < 0 ? given.batch_dims + x[1].rank() : given.batch_dims;
        const int end = axis + x[1].rank() - batch;
        const Shape shape = x[0].shape()
                                .slice(0, axis)
                                .concat(from(x[1].shape(), batch))
                                .concat(from(x[0].shape(), axis + 1));
        return tabulate(shape, [&](const Index& i) {
          const int64_t picked = x[1].integer(i.slice(0, batch).concat(i.slice(axis, end)));
          return x[0][i.slice(0, axis).concat(picked).concat(from(i, end))];
        });
      },
      options);
}

REEL_RECORD(gather, .tfjs = "gather", .torch = "index_select") {
  check_gather(record, real({4, 3}), below({5}, 4));
  for (int rank = 1; rank <= 6; ++rank) {
    const Shape shape = record.pick_shape(rank, 1, 3);
    const auto axis = static_cast<int>(record.pick(0, rank - 1));
    const auto batch = static_cast<int>(record.pick(0, axis));
    const Shape picks = shape.slice(0, batch).concat(record.pick_shape(rank % 3, 1, 3));
    check_gather(record, real(shape), below(picks, shape[axis]), {axis - rank, batch});
  }
  check_gather(record, real({2, 5}), below({2, 3}, 5, DType::int64), {1, -1});
  check_gather(record, bools({7}), below({9}, 7));
  check_gather(record, integers({5, 3}, 0, 9, DType::uint8), below({4}, 5));
  check_gather(record, real({4, 3}), below({0}, 4));
  check_gather(record, real({4, 0}), below({2}, 4));
  // Some slices get so many gradients that they are summed apart, and others do not.
  check_gather(record, real({2, 3, 4, 2}), below({2, 256}, 4), {2, 1}, {.orders = 1});
  check_gather(record, real({9, 64}), below({600}, 9), {}, {.orders = 1});
  check_gather(record, real({40, 300}), below({1000}, 300), {1}, {.orders = 1});

  record.refuses("gather: index 4 is out of range", [] { return gather(zeros({4, 3}), tensor({0, 4})); });
  record.refuses("gather: index -1 is out of range", [] { return gather(zeros({4, 3}), tensor({-1})); });
  record.refuses("out of range", [] { return gather(zeros({4}), tensor({int64_t{1} << 32U})); });
  record.refuses("gather: index 4 is out of range", [] { return gather(zeros({4, 0}), tensor({4})); });
  record.refuses("gather: index 0 is out of range", [] { return gather(zeros({0, 2}), tensor({0})); });
  record.refuses("gather: indices is float32", [] { return gather(zeros({4}), zeros({1})); });
  record.refuses("differ in their first 1 axes", [] { return gather(zeros({2, 3}), tensor({0}), {1, 1}); });
}

REEL_RECORD(take_along_axis, .torch = "gather, take_along_dim") {
  const auto check = [&](const Shape& table, const Shape& indices, int axis, const Shape& shape) {
    record.check(
        {real(table), below(indices, table[axis])},
        [=](Tensors x) { return take_along_axis(x[0], x[1], axis); },
        [=](Arrays x) {
          return tabulate(shape, [&](Index i) {
            i[axis] = x[1].integer(i);
            return x[0][i];
          });
        });
  };
  check({3, 4}, {3, 2}, 1, {3, 2});
  check({3, 4, 2}, {5, 4, 2}, 0, {5, 4, 2});
  check({3, 4, 1}, {1, 2, 5}, 1, {3, 2, 5});
  check({1, 3, 4}, {2, 3, 1}, 2, {2, 3, 1});
  check({1, 4}, {3, 6}, 1, {3, 6});
  check({4}, {0}, 0, {0});
  record.refuses("take_along_axis: index 3 is out of range",
                 [] { return take_along_axis(zeros({1, 3}), tensor({{3, 0}})); });
  record.refuses("expected the rank of shape [2, 3]",
                 [] { return take_along_axis(zeros({2, 3}), tensor({0})); });
  record.refuses("take_along_axis: shapes [3] and [2]",
                 [] { return take_along_axis(zeros({3, 3}), tensor({{0}, {0}})); });
}

/// Coordinates into the first `depth` axes of `shape`, for each index of `outer`.
struct Coordinates {
  Shape shape;
  Shape outer;
  int depth;

  Shape picked() const { return outer.concat(from(shape, depth)); }

  Input draw(Record& record) const {
    std::vector<double> values;
    values.reserve(static_cast<std::size_t>(outer.product() * depth));
    for (int64_t i = 0; i < outer.product() * depth; ++i)
      values.push_back(static_cast<double>(record.pick(0, shape[static_cast<int>(i % depth)] - 1)));
    return given(outer.concat(depth), values, depth == 3 ? DType::int64 : DType::int32);
  }

  /// The place in `shape` of the picked element `i`.
  Index place(const Array& indices, const Index& i) const {
    Index index;
    for (int k = 0; k < depth; ++k) index.push_back(indices.integer(i.slice(0, outer.size()).concat(k)));
    return index.concat(from(i, outer.size()));
  }
};

const std::vector<Coordinates>& coordinate_examples() {
  static const std::vector<Coordinates> all{
      {{3, 4}, {5}, 2}, {{3, 4, 2}, {2, 4}, 1}, {{2, 3, 2, 2}, {9}, 3}, {{3, 4}, {}, 1},
      {{2, 3}, {3}, 0}, {{3, 4}, {0}, 2},       {{3, 0}, {2}, 1},       {Shape::filled(8, 2), {3}, 8}};
  return all;
}

REEL_RECORD(gather_nd, .tfjs = "gatherND", .torch = "-") {
  for (const Coordinates& c : coordinate_examples()) {
    record.check(
        {real(c.shape), c.draw(record)}, [](Tensors x) { return gather_nd(x[0], x[1]); },
        [=](Arrays x) {
          return tabulate(c.picked(), [&](const Index& i) { return x[0][c.place(x[1], i)]; });
        });
  }
  // Each of these would be in range as a position in the flattened tensor.
  record.refuses("gather_nd: index 4 is out of range",
                 [] { return gather_nd(zeros({3, 4}), tensor({0, 4})); });
  record.refuses("gather_nd: index -1 is out of range",
                 [] { return gather_nd(zeros({3, 4}), tensor({1, -1})); });
  record.refuses("gather_nd: index 3 is out of range", [] { return gather_nd(zeros({3, 0}), tensor({3})); });
  record.refuses("hold 2 coordinates each", [] { return gather_nd(zeros({3}), tensor({0, 0})); });
  record.refuses("expected rank 1 or more", [] { return gather_nd(zeros({3}), tensor(0)); });
}

REEL_RECORD(scatter_nd, .tfjs = "scatterND", .torch = "index_put") {
  for (const Coordinates& c : coordinate_examples()) {
    record.check(
        {real(c.picked()), c.draw(record)}, [=](Tensors x) { return scatter_nd(x[1], x[0], c.shape); },
        [=](Arrays x) {
          Array y(c.shape, 0);
          for_each_index(c.picked(), [&](const Index& i) { y[c.place(x[1], i)] += x[0][i]; });
          return y;
        });
  }
  record.refuses("scatter_nd: index 4 is out of range",
                 [] { return scatter_nd(tensor({0, 4}), zeros({}), {3, 4}); });
  record.refuses("scatter_nd: index 0 is out of range",
                 [] { return scatter_nd(tensor({0}), zeros({}), {0}); });
  record.refuses("scatter_nd: updates has shape [2]; expected [4]",
                 [] { return scatter_nd(tensor({0}), zeros({2}), {3, 4}); });
  record.refuses("scatter_nd: shape [-3] has a negative size",
                 [] { return scatter_nd(tensor({0}), zeros({}), {-3}); });
}

REEL_RECORD(tensor_scatter_update, .tfjs = "tensorScatterUpdate", .torch = "index_put") {
  const auto check = [&](const Coordinates& c, const Input& table, const Input& updates) {
    record.check(
        {table, c.draw(record), updates}, [](Tensors x) { return tensor_scatter_update(x[0], x[1], x[2]); },
        [=](Arrays x) {
          Array y = x[0];
          for_each_index(c.picked(), [&](const Index& i) { y[c.place(x[1], i)] = x[2][i]; });
          return y;
        });
  };
  for (const Coordinates& c : coordinate_examples()) check(c, real(c.shape), real(c.picked()));
  check({{5, 2}, {3}, 1}, real({5, 2}), real({2}));
  check({{50}, {700}, 1}, bools({50}), bools({700}));
  record.refuses("tensor_scatter_update: index 2 is out of range",
                 [] { return tensor_scatter_update(zeros({2, 2}), tensor({0, 2}), zeros({})); });
  record.refuses("updates of shape [3] do not broadcast to [2]",
                 [] { return tensor_scatter_update(zeros({2, 2}), tensor({0}), zeros({3})); });
  record.refuses("updates is int32",
                 [] { return tensor_scatter_update(zeros({2}), tensor({0}), tensor(1)); });
}

REEL_RECORD(unsorted_segment_sum, .tfjs = "unsortedSegmentSum", .torch = "index_add") {
  const auto check = [&](const Input& input, int id_rank, int64_t segments, CaseOptions options = {}) {
    record.check(
        {input, integers(input.shape.slice(0, id_rank), -1, static_cast<double>(segments - 1))},
        [=](Tensors x) { return unsorted_segment_sum(x[0], x[1], segments); },
        [=](Arrays x) {
          Array y(Shape{segments}.concat(from(input.shape, id_rank)), 0);
          for_each_index(input.shape, [&](const Index& i) {
            const int64_t id = x[1].integer(i.slice(0, id_rank));
            if (id >= 0) y[Index{id}.concat(from(i, id_rank))] += x[0][i];
          });
          return y;
        },
        options);
  };
  check(real({6, 2}), 1, 3);
  check(real({3, 4, 2}), 2, 5);
  check(real({3}), 0, 2);
  check(real({0, 2}), 1, 2);
  check(real({3, 2}), 1, 0);
  check(integers({300, 2}, -1e6, 1e6), 1, 3);
  check(real({700, 60}), 1, 10, {.orders = 1});
  record.check(
      {given({4}, {1, INFINITY, 2, 3}), given({4}, {0, 0, 0, 1}, DType::int32)},
      [](Tensors x) { return unsorted_segment_sum(x[0], x[1], 2); },
      [](Arrays) { return Array({2}, {INFINITY, 3}); });
  // A running float32 sum of so many nearly equal terms is far outside the tolerance.
  check(constant({200000}, 0.1, 0.1001), 1, 1, {.tolerance = {2e-6, 0}, .float64 = false});

  const auto sum_two = [](const Tensor& ids, int64_t segments) {
    return unsorted_segment_sum(zeros({2}), ids, segments);
  };
  record.refuses("unsorted_segment_sum: index 2 is out of range", [=] { return sum_two(tensor({0, 2}), 2); });
  record.refuses("unsorted_segment_sum: index 0 is out of range",
                 [=] { return sum_two(tensor({-1, 0}), 0); });
  record.refuses("expected the leading axes of [2]", [=] { return sum_two(tensor({0}), 2); });
  record.refuses("negative size", [=] { return sum_two(tensor({0, 0}), -1); });
}

REEL_RECORD(bincount, .tfjs = "bincount, denseBincount", .torch = "bincount") {
  const auto check = [&](const std::vector<Input>& inputs, int64_t size, bool binary = false) {
    const bool weighted = inputs.size() > 1;
    record.check(
        inputs, [=](Tensors x) { return bincount(x[0], size, {weighted ? x[1] : Tensor(), binary}); },
        [=](Arrays x) {
          Array y(x[0].shape().slice(0, x[0].rank() - 1).concat(size), 0);
          for_each_index(x[0].shape(), [&](const Index& i) {
            Index bin = i;
            bin.back() = x[0].integer(i);
            if (bin.back() < size) y[bin] = binary ? 1 : y[bin] + (weighted ? x[1][i] : 1);
          });
          return y;
        },
        {.dtype = weighted ? inputs[1].dtype : DType::int32});
  };
  check({below({9}, 5)}, 4);
  check({below({2, 3, 9}, 5), real({2, 3, 9})}, 4);
  check({below({2, 9}, 5), real({9})}, 7);
  check({below({2, 9}, 5)}, 4, true);
  check({given({3}, {1, 0x1p32 + 1, 0}, DType::int64)}, 2);
  check({below({0}, 5)}, 3);
  check({below({3}, 5)}, 0);
  check({below({4, 10000}, 300)}, 256);
  record.refuses("bincount: index -1 is out of range", [] { return bincount(tensor({0, -1}), 3); });
  record.refuses("bincount: x is float32", [] { return bincount(zeros({2}), 3); });
  record.refuses("weights of shape [3] do not broadcast to [2]",
                 [] { return bincount(tensor({0, 1}), 3, {zeros({3})}); });
  record.refuses("takes no weights", [] { return bincount(tensor({0}), 3, {zeros({1}), true}); });
}

}  // namespace
}  // namespace reel::test
