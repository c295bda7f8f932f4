#include <algorithm>
#include <numeric>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Shapes and views");

using std::int64_t;
using ViewFunction = std::function<Tensor(const Tensor&)>;

/// The result has `shape`, and at each index the element of the input at `source(index)`.
void check_moves(Record& record, const Input& input, const ViewFunction& op, const Shape& shape,
                 const std::function<Index(Index)>& source) {
  record.check(
      {input}, [=](Tensors x) { return op(x[0]); },
      [=](Arrays x) { return tabulate(shape, [&](const Index& i) { return x[0][source(i)]; }); });
}

/// The result has `shape`, and the elements in their order.
void check_in_order(Record& record, const Input& input, const ViewFunction& op, const Shape& shape) {
  record.check(
      {input}, [=](Tensors x) { return op(x[0]); }, [=](Arrays x) { return Array(shape, x[0].values()); });
}

/// Axis i of the result is axis `order[i]` of the input.
void check_order(Record& record, const Input& input, const ViewFunction& op, const Dims& order) {
  Shape shape;
  for (const int64_t axis : order) shape.push_back(input.shape[static_cast<int>(axis)]);
  check_moves(record, input, op, shape, [=](const Index& i) {
    Index source = i;
    for (int axis = 0; axis < i.size(); ++axis) source[static_cast<int>(order[axis])] = i[axis];
    return source;
  });
}

REEL_RECORD(identity, .tfjs = "clone", .torch = "clone") {
  check_in_order(record, real({2, 3}), identity, {2, 3});
}

REEL_RECORD(stop_gradient, .torch = "Tensor.detach") {
  check_in_order(record, constant({2, 3}), stop_gradient, {2, 3});
}

REEL_RECORD(contiguous, .torch = "Tensor.contiguous") {
  check_in_order(record, real({2, 3}), contiguous, {2, 3});
  for (const Input& input : {real({201, 190}), bools({13, 7}), integers({70, 3}, -9, 9, DType::int64)})
    check_order(record, input, [](const Tensor& x) { return contiguous(transpose(x)); }, {1, 0});
  // Filters, into the order of a layer's weight.
  check_order(record, constant({2, 3, 3, 9, 70}),
              [](const Tensor& x) { return contiguous(transpose(x, {0, 4, 3, 1, 2})); }, {0, 4, 3, 1, 2});
}

REEL_RECORD(ensure_shape, .tfjs = "ensureShape", .torch = "-") {
  check_in_order(record, real({2, 3}), [](const Tensor& x) { return ensure_shape(x, {-1, 3}); }, {2, 3});
  record.refuses("ensure_shape: x has shape [2, 3]; expected [-1, 2]",
                 [] { return ensure_shape(zeros({2, 3}), {-1, 2}); });
  record.refuses("expected [2]", [] { return ensure_shape(zeros({2, 3}), {2}); });
}

REEL_RECORD(reshape, .tfjs = "reshape", .torch = "reshape") {
  const auto check = [&](const Shape& from, const Shape& asked, const Shape& to) {
    check_in_order(record, real(from), [=](const Tensor& x) { return reshape(x, asked); }, to);
  };
  check({2, 3}, {3, 2}, {3, 2});
  check({2, 3, 4}, {-1, 1, 6}, {4, 1, 6});
  check({1, 1}, {}, {});
  check({}, {-1}, {1});
  check({0, 3}, {5, -1}, {5, 0});
  check({4, 6}, {2, 2, 1, 3, 2}, {2, 2, 1, 3, 2});
  record.refuses("reshape: the 6 elements of shape [2, 3] do not make shape [4, -1]",
                 [] { return reshape(zeros({2, 3}), {4, -1}); });
  record.refuses("only one size may be -1", [] { return reshape(zeros({4}), {-1, -1}); });
  record.refuses("do not make shape [0, -1]", [] { return reshape(zeros({0}), {0, -1}); });
  record.refuses("do not make shape",
                 [] { return reshape(zeros({0}), {int64_t{1} << 32U, int64_t{1} << 32U}); });
}

REEL_RECORD(flatten, .torch = "flatten") {
  check_in_order(record, real({2, 3}), [](const Tensor& x) { return flatten(x); }, {6});
  check_in_order(record, real({}), [](const Tensor& x) { return flatten(x); }, {1});
  check_in_order(record, real({2, 3, 0, 2}), [](const Tensor& x) { return flatten(x, 0, -3); }, {6, 0, 2});
  record.refuses("flatten: axis 1 comes after axis 0", [] { return flatten(zeros({2, 3}), 1, 0); });
}

REEL_RECORD(expand_dims, .tfjs = "expandDims", .torch = "unsqueeze") {
  check_in_order(record, real({2, 3}), [](const Tensor& x) { return expand_dims(x, 1); }, {2, 1, 3});
  check_in_order(record, real({2, 3}), [](const Tensor& x) { return expand_dims(x, -1); }, {2, 3, 1});
  record.refuses("expand_dims: axis -4 is out of range", [] { return expand_dims(zeros({2, 3}), -4); });
}

REEL_RECORD(squeeze, .tfjs = "squeeze", .torch = "squeeze") {
  check_in_order(record, real({1, 3, 1}), [](const Tensor& x) { return squeeze(x); }, {3});
  check_in_order(record, real({1, 3, 1}), [](const Tensor& x) { return squeeze(x, -1); }, {1, 3});
  check_in_order(record, real({1, 3}), [](const Tensor& x) { return squeeze(x, {}); }, {1, 3});
  record.refuses("squeeze: axis 1 of shape [1, 3] does not have size 1",
                 [] { return squeeze(zeros({1, 3}), 1); });
}

REEL_RECORD(transpose, .tfjs = "transpose", .torch = "permute") {
  check_order(record, real({2, 3, 4}), [](const Tensor& x) { return transpose(x); }, {2, 1, 0});
  for (int rank = 0; rank <= max_rank; ++rank) {
    Dims order = Dims::filled(rank, 0);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, record.random);
    check_order(
        record, real(record.pick_shape(rank, 1, 3)), [=](const Tensor& x) { return transpose(x, order); },
        order);
  }
  record.refuses("transpose: ", [] { return transpose(zeros({2, 3}), {0, 0}); });
  record.refuses("does not name every axis", [] { return transpose(zeros({2, 3}), {1}); });
}

REEL_RECORD(swapaxes, .torch = "transpose") {
  check_order(record, real({2, 3, 4}), [](const Tensor& x) { return swapaxes(x, -1, 1); }, {0, 2, 1});
  record.refuses("swapaxes: axis 2", [] { return swapaxes(zeros({2, 3}), 0, 2); });
}

REEL_RECORD(moveaxis, .torch = "movedim") {
  check_order(record, real({2, 3, 4}), [](const Tensor& x) { return moveaxis(x, 0, -1); }, {1, 2, 0});
  check_order(record, real({2, 3, 4}), [](const Tensor& x) { return moveaxis(x, 2, 0); }, {2, 0, 1});
  record.refuses("moveaxis: axis -3", [] { return moveaxis(zeros({2, 3}), -3, 0); });
}

REEL_RECORD(broadcast_to, .tfjs = "broadcastTo", .torch = "broadcast_to") {
  for (const Shape& shape : {Shape{2, 3, 4}, Shape{3, 0}, Shape{3, 1}}) {
    check_moves(
        record, real({3, 1}), [=](const Tensor& x) { return broadcast_to(x, shape); }, shape,
        [](const Index& i) { return Index{i[i.size() - 2], 0}; });
  }
  record.refuses("broadcast_to: shape [3] does not broadcast to [3, 2]",
                 [] { return broadcast_to(zeros({3}), {3, 2}); });
  record.refuses("broadcast_to: shape [-1] has a negative size",
                 [] { return broadcast_to(zeros({1}), {-1}); });
}

REEL_RECORD(broadcast_args, .tfjs = "broadcastArgs", .torch = "broadcast_shapes") {
  const auto op = [](Tensors x) { return broadcast_args(x[0], x[1]); };
  record.check({given({2}, {5, 1}, DType::int32), given({3}, {2, 1, 0}, DType::int32)}, op,
               [](Arrays) { return Array({3}, {2, 5, 0}); }, {.may_fall_back = true});
  record.check({integers({0}, 0, 0), integers({3}, 1, 9)}, op, [](Arrays x) { return x[1]; },
               {.may_fall_back = true});
  record.refuses("broadcast_args: shapes [2] and [3] do not broadcast",
                 [] { return broadcast_args(tensor({2}), tensor({3})); });
  record.refuses("expected rank 1", [] { return broadcast_args(tensor(2), tensor({3})); });
}

REEL_RECORD(slice, .tfjs = "slice", .torch = "narrow") {
  const auto check = [&](const Shape& from, const Dims& begin, const Dims& size, const Shape& to) {
    check_moves(
        record, real(from), [=](const Tensor& x) { return slice(x, begin, size); }, to,
        [=](Index i) {
          for (int axis = 0; axis < begin.size(); ++axis) i[axis] += begin[axis];
          return i;
        });
  };
  check({3, 4}, {1, 1}, {2, 2}, {2, 2});
  check({3, 4, 2}, {0, 3}, {2, -1}, {2, 1, 2});
  check({3, 4}, {3}, {}, {0, 4});
  check({}, {}, {}, {});
  record.refuses("slice: begin [2] and size [2] leave shape [3]", [] { return slice(zeros({3}), {2}, {2}); });
  record.refuses("slice: begin [-1] is outside", [] { return slice(zeros({3}), {-1}, {1}); });
  record.refuses("more entries", [] { return slice(zeros({3}), {0, 0}); });
}

REEL_RECORD(flip, .tfjs = "reverse", .torch = "flip") {
  check_moves(
      record, real({2, 3}), [](const Tensor& x) { return flip(x); }, {2, 3},
      [](const Index& i) { return Index{1 - i[0], 2 - i[1]}; });
  check_moves(
      record, real({2, 3, 4}), [](const Tensor& x) { return flip(x, {-1, 0}); }, {2, 3, 4},
      [](const Index& i) { return Index{1 - i[0], i[1], 3 - i[2]}; });
  check_in_order(record, real({3}), [](const Tensor& x) { return flip(x, {}); }, {3});
  check_in_order(record, real({0, 3}), [](const Tensor& x) { return flip(x); }, {0, 3});
  record.refuses("flip: axis 1", [] { return flip(zeros({3}), 1); });
}

REEL_RECORD(index, .tfjs = "stridedSlice", .torch = "Tensor.__getitem__") {
  const auto by = [](const std::vector<Subscript>& subscripts) {
    return [=](const Tensor& x) { return index(x, subscripts); };
  };
  check_moves(record, real({3, 5}), by({-1, Range{1, 4}}), {3},
              [](const Index& i) { return Index{2, 1 + i[0]}; });
  check_moves(record, real({2, 3, 4, 5}), by({new_axis, 1, ellipsis, Range{.step = -2}, new_axis}),
              {1, 3, 4, 3, 1}, [](const Index& i) { return Index{1, i[1], i[2], 4 - 2 * i[3]}; });
  check_moves(record, real({2, 3}), by({1}), {3}, [](const Index& i) { return Index{1, i[0]}; });
  check_moves(record, real({2, 3}), by({0, ellipsis, 2}), {}, [](const Index&) { return Index{0, 2}; });
  check_in_order(record, real({}), by({ellipsis, new_axis}), {1});
  check_in_order(record, real({0, 2}), by({Range{.step = -1}}), {0, 2});

  // What Python gives for `list(range(5))[start:stop:step]`.
  const std::vector<std::pair<Range, Dims>> answers{{{}, {0, 1, 2, 3, 4}},
                                                    {{-2}, {3, 4}},
                                                    {{{}, -3}, {0, 1}},
                                                    {{-99, 99, 3}, {0, 3}},
                                                    {{99, -99, -3}, {4, 1}},
                                                    {{3, 0, -1}, {3, 2, 1}},
                                                    {{3, -1, -1}, {}},
                                                    {{-99, {}, -1}, {}},
                                                    {{5}, {}},
                                                    {{2, 2}, {}},
                                                    {{INT64_MIN, INT64_MAX, INT64_MAX}, {0}},
                                                    {{INT64_MAX, INT64_MIN, INT64_MIN}, {4}}};
  for (const auto& answer : answers) {
    check_moves(record, real({5}), by({answer.first}), {answer.second.size()},
                [=](const Index& i) { return Index{answer.second[static_cast<int>(i[0])]}; });
  }

  record.refuses("index: index -4 is out of range for axis 1 of shape [2, 3]",
                 [] { return index(zeros({2, 3}), {0, -4}); });
  record.refuses("index: 2 subscripts are too many for shape [3]",
                 [] { return index(zeros({3}), {0, Range{}}); });
  record.refuses("index: there are 2 ellipses", [] { return index(zeros({3}), {ellipsis, ellipsis}); });
  record.refuses("must not be 0", [] { return index(zeros({3}), {Range{.step = 0}}); });
  record.refuses("more than 8 axes", [] { return index(zeros({3}), std::vector(8, new_axis)); });
}

}  // namespace
}  // namespace reel::test
