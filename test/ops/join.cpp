#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Joining, splitting, padding and tiling");

using std::int64_t;

Dims inserted(const Dims& dims, int axis, int64_t value) {
  return dims.slice(0, axis).concat(value).concat(dims.slice(axis, dims.size()));
}

Dims removed(const Dims& dims, int axis) {
  return dims.slice(0, axis).concat(dims.slice(axis + 1, dims.size()));
}

void check_concat(Record& record, const std::vector<Input>& inputs, int axis, CaseOptions options = {}) {
  record.check(
      inputs, [=](Tensors x) { return concat(x, axis); },
      [=](Arrays x) {
        const int at = axis < 0 ? axis + x[0].rank() : axis;
        Shape shape = x[0].shape();
        for (std::size_t k = 1; k < x.size(); ++k) shape[at] += x[k].shape(at);
        return tabulate(shape, [&](Index index) {
          std::size_t k = 0;
          while (index[at] >= x[k].shape(at)) index[at] -= x[k++].shape(at);
          return x[k][index];
        });
      },
      options);
}

REEL_RECORD(concat, .tfjs = "concat", .torch = "cat") {
  check_concat(record, {real({2, 3}), real({1, 3})}, 0);
  for (int rank = 1; rank <= max_rank; ++rank) {
    const auto axis = static_cast<int>(record.pick(0, rank - 1));
    const Shape rest = record.pick_shape(rank - 1, 1, rank < 5 ? 4 : 2);
    check_concat(record,
                 {real(inserted(rest, axis, 2)), real(inserted(rest, axis, 0)),
                  constant(inserted(rest, axis, 1)), real(inserted(rest, axis, 3))},
                 axis - rank);
  }
  check_concat(record, {real({2})}, 0);
  check_concat(record, std::vector(35, real({2, 1})), 1, {.orders = 1});
  check_concat(record, {real({300, 111}), real({300, 3})}, 1, {.orders = 1});
  check_concat(record, {real({0, 2}), real({0, 3})}, 1);
  check_concat(record, {bools({3, 3}), bools({3, 2})}, 1);
  check_concat(record, {integers({2}, -9, 9, DType::int64), integers({3}, -9, 9, DType::int64)}, 0);
  check_concat(record, {integers({2}, -9, 9), real({3})}, 0, {.dtype = DType::float32});

  record.refuses("concat: the list is empty", [] { return concat({}); });
  record.refuses("concat: tensor 1 has shape [3, 2]; expected [2, 3] but for axis 0",
                 [] { return concat({zeros({2, 3}), zeros({3, 2})}); });
  record.refuses("concat: tensor 1 has shape [3]", [] { return concat({zeros({2, 3}), zeros({3})}, 1); });
  record.refuses("concat: axis 0", [] { return concat({zeros({}), zeros({})}); });
  record.refuses("only for storage", [] { return concat({zeros({1}), zeros({1}, {DType::uint8})}); });
}

REEL_RECORD(stack, .tfjs = "stack", .torch = "stack") {
  for (const int rank : {1, 0, 2, 3, 7}) {
    const auto axis = static_cast<int>(record.pick(0, rank));
    record.check(
        std::vector(3, real(record.pick_shape(rank, 1, rank < 5 ? 4 : 2))),
        [=](Tensors x) { return stack(x, rank % 2 == 0 ? axis - rank - 1 : axis); },
        [=](Arrays x) {
          return tabulate(inserted(x[0].shape(), axis, 3), [&](const Index& index) {
            return x[static_cast<std::size_t>(index[axis])][removed(index, axis)];
          });
        });
  }
  record.refuses("stack: tensor 1 has shape [3]; expected [2]",
                 [] { return stack({zeros({2}), zeros({3})}); });
  record.refuses("stack: axis 2 is out of range", [] { return stack({zeros({2})}, 2); });
  record.refuses("the most axes", [] { return stack({zeros(Shape::filled(8, 1))}); });
}

/// The `size` slices of the first input from `first` on, along `axis`.
std::function<Array(Arrays)> part(int axis, int64_t first, int64_t size) {
  return [=](Arrays x) {
    Shape shape = x[0].shape();
    shape[axis] = size;
    return tabulate(shape, [&](Index index) {
      index[axis] += first;
      return x[0][index];
    });
  };
}

REEL_RECORD(split, .tfjs = "split", .torch = "split") {
  record.check({real({4, 3})}, [](Tensors x) { return split(x[0], 2)[1]; }, part(0, 2, 2));
  record.check({real({2, 6, 2})}, [](Tensors x) { return split(x[0], {1, -1, 2}, -2)[1]; }, part(1, 1, 3));
  record.check({real({2, 6})}, [](Tensors x) { return split(x[0], {6, 0}, 1)[1]; }, part(1, 6, 0));
  record.check({real({3})}, [](Tensors x) { return split(x[0], {3})[0]; }, part(0, 0, 3));
  record.check({real({0, 2})}, [](Tensors x) { return split(x[0], 3)[2]; }, part(0, 0, 0));
  record.check(
      {real({2, 6})},
      [](Tensors x) {
        const std::vector<Tensor> parts = split(x[0], 3, 1);
        return parts[0] * parts[2];
      },
      [](Arrays x) {
        return tabulate({2, 2}, [&](const Index& i) { return x[0][i] * x[0][{i[0], i[1] + 4}]; });
      });

  record.refuses("split: axis 0 of shape [5] cannot be cut into 2", [] { return split(zeros({5}), 2)[0]; });
  record.refuses("cannot be cut into 0", [] { return split(zeros({5}), 0)[0]; });
  record.refuses("leave 1 over", [] { return split(zeros({5}), {2, 2})[0]; });
  record.refuses("add up to more", [] { return split(zeros({5}), {-1, INT64_MAX, INT64_MAX})[0]; });
  record.refuses("only one may be -1", [] { return split(zeros({5}), {-1, -1})[0]; });
}

REEL_RECORD(unstack, .tfjs = "unstack", .torch = "unbind") {
  for (const int rank : {2, 1, 3, 8}) {
    const auto axis = static_cast<int>(record.pick(0, rank - 1));
    const Shape rest = record.pick_shape(rank - 1, 1, rank < 5 ? 4 : 2);
    record.check(
        {real(inserted(rest, axis, 4))},
        [=](Tensors x) {
          const std::vector<Tensor> parts = unstack(x[0], axis - rank);
          return parts[1] * parts[3];
        },
        [=](Arrays x) {
          return tabulate(
              rest, [&](const Index& i) { return x[0][inserted(i, axis, 1)] * x[0][inserted(i, axis, 3)]; });
        });
  }
  record.refuses("unstack: axis 0", [] { return unstack(zeros({}))[0]; });
}

REEL_RECORD(add_n, .tfjs = "addN", .torch = "-") {
  const auto op = [](Tensors x) { return add_n(x); };
  const auto reference = [](Arrays x) {
    return tabulate(x[0].shape(), [&](const Index& index) {
      return sum_over({x.size()}, [&](const Index& k) { return x[static_cast<std::size_t>(k[0])][index]; });
    });
  };
  record.check(std::vector(3, real({2, 3})), op, reference);
  record.check({real({})}, op, reference);
  record.check(std::vector(2, integers({5}, -9, 9)), op, reference);
  record.check(std::vector(3, bools({5})), op, reference, {.dtype = DType::int32});
  record.refuses("add_n: tensor 1 has shape [1]; expected [2]",
                 [] { return add_n({zeros({2}), zeros({1})}); });
  record.refuses("add_n: the list is empty", [] { return add_n({}); });
}

void check_pad(Record& record, const Input& input, const std::vector<Margin>& margins,
               PadOptions options = {}) {
  record.check(
      {input}, [=](Tensors x) { return pad(x[0], margins, options); },
      [=](Arrays x) {
        Shape shape = x[0].shape();
        int axis = 0;
        for (const Margin& margin : margins) shape[axis++] += margin.before + margin.after;
        return tabulate(shape, [&](Index index) {
          const int64_t repeat = options.mode == PadMode::symmetric ? 1 : 0;
          for (int a = 0; a < index.size(); ++a) {
            const int64_t i = index[a] - margins[static_cast<std::size_t>(a)].before;
            const int64_t last = x[0].shape(a) - 1;
            if (options.mode == PadMode::constant && (i < 0 || i > last)) return options.value;
            const int64_t mirrored = i < 0 ? -i - repeat : i > last ? 2 * last - i + repeat : i;
            index[a] = options.mode == PadMode::edge   ? std::clamp<int64_t>(i, 0, last)
                       : options.mode == PadMode::wrap ? (i % (last + 1) + last + 1) % (last + 1)
                                                       : mirrored;
          }
          return x[0][index];
        });
      });
}

REEL_RECORD(pad, .tfjs = "pad, mirrorPad", .torch = "F.pad") {
  check_pad(record, real({2, 3}), {{1, 0}, {2, 1}});
  for (const PadMode mode :
       {PadMode::constant, PadMode::reflect, PadMode::symmetric, PadMode::edge, PadMode::wrap}) {
    for (const int rank : {0, 1, 2, 3, 8}) {
      const Shape shape = record.pick_shape(rank, 1, rank < 5 ? 4 : 2);
      std::vector<Margin> margins;
      for (const int64_t size : shape) {
        const int64_t most = mode == PadMode::reflect || rank == 8 ? size - 1 : size;
        margins.push_back({record.pick(0, most), record.pick(0, most)});
      }
      check_pad(record, real(shape), margins, {mode, 1.5});
    }
    check_pad(record, integers({3}, -9, 9), {{2, 1}}, {mode, 7});
    check_pad(record, bools({3, 3}), {{0, 1}, {2, 1}}, {mode, 1});
    check_pad(record, real({0, 3}), {{0, 0}, {2, 1}}, {mode});
  }
  for (const PadMode mode : {PadMode::edge, PadMode::wrap})
    check_pad(record, real({2, 3}), {{5, 0}, {1, 7}}, {mode});
  check_pad(record, real({0}), {{2, 1}}, {.value = 3});
  check_pad(record, real({190, 180}), {{1, 1}, {1, 1}});

  record.refuses("pad: there are 1 margins; expected one for each axis of [2, 3]",
                 [] { return pad(zeros({2, 3}), {{1, 1}}); });
  record.refuses("pad: the margin [-1, 1] must not be negative", [] { return pad(zeros({2}), {{-1, 1}}); });
  record.refuses("pad: a margin of 3 is too wide",
                 [] { return pad(zeros({3}), {{3, 0}}, {PadMode::reflect}); });
  record.refuses("pad: a margin of 4 is too wide",
                 [] { return pad(zeros({3}), {{0, 4}}, {PadMode::symmetric}); });
  record.refuses("pad: axis 0 is empty", [] { return pad(zeros({0}), {{0, 1}}, {PadMode::wrap}); });
  record.refuses("too many elements", [] { return pad(zeros({2}), {{INT64_MAX, 1}}); });
}

}  // namespace
}  // namespace reel::test
