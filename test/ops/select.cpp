#include <algorithm>
#include <cmath>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Gathering, scattering and selecting");

REEL_RECORD(argwhere, .tfjs = "whereAsync", .torch = "argwhere") {
  for (const Input& input : {bools({3, 4}), bools({2, 3, 1, 4}), bools({0, 2}), given({}, {1}),
                             given({}, {0}), given({4}, {0, NAN, -0.0, 0.5}), integers({40}, -1, 1)}) {
    record.check(
        {input}, [](Tensors x) { return argwhere(x[0]); },
        [](Arrays x) {
          std::vector<double> coordinates;
          int count = 0;
          for_each_index(x[0].shape(), [&](const Index& i) {
            if (x[0][i] == 0) return;
            coordinates.insert(coordinates.end(), i.begin(), i.end());
            ++count;
          });
          return Array({count, x[0].rank()}, coordinates);
        },
        {.dtype = DType::int32, .may_fall_back = true});
  }
}

REEL_RECORD(boolean_mask, .tfjs = "booleanMaskAsync", .torch = "masked_select") {
  const auto check = [&](const Shape& shape, int first, int end) {
    record.check(
        {real(shape), bools(shape.slice(first, end))},
        [=](Tensors x) { return boolean_mask(x[0], x[1], first); },
        [=](Arrays x) {
          std::vector<double> kept;
          for_each_index(shape, [&](const Index& i) {
            if (x[1][i.slice(first, end)] != 0) kept.push_back(x[0][i]);
          });
          const auto count = std::ranges::count(x[1].values(), 1);
          return Array(shape.slice(0, first).concat(count).concat(shape.slice(end, shape.size())), kept);
        },
        {.may_fall_back = true});
  };
  check({6, 2}, 0, 1);
  check({3, 4}, 0, 2);
  check({2, 3, 4, 2}, 1, 3);
  check({0, 2}, 0, 1);
  record.refuses("boolean_mask: a mask of shape [1] does not fit shape [2, 3] from axis 0 on",
                 [] { return boolean_mask(zeros({2, 3}), tensor({true})); });
  record.refuses("the mask is int32", [] { return boolean_mask(zeros({1}), tensor({1})); });
}

/// The slices of a matrix along `axis`: the distinct ones in order of appearance, and where each is among
/// them.
struct Distinct {
  Distinct(const Array& x, int axis) {
    for (std::int64_t i = 0; i < x.shape(axis); ++i) {
      const std::vector<double> line = tabulate({x.shape(1 - axis)}, [&](const Index& j) {
                                         return x[axis == 0 ? Index{i, j[0]} : Index{j[0], i}];
                                       }).values();
      const auto place = std::ranges::find(lines, line) - lines.begin();
      if (place == std::ssize(lines)) lines.push_back(line);
      inverse.push_back(static_cast<double>(place));
    }
  }

  std::vector<std::vector<double>> lines;
  std::vector<double> inverse;
};

REEL_RECORD(unique, .tfjs = "unique", .torch = "unique") {
  const auto check = [&](const Input& input, int axis) {
    record.check(
        {input}, [=](Tensors x) { return unique(x[0], axis).values; },
        [=](Arrays x) {
          const Distinct distinct(x[0], axis);
          Shape shape = x[0].shape();
          shape[axis] = std::ssize(distinct.lines);
          return tabulate(shape, [&](const Index& i) {
            return distinct.lines[static_cast<std::size_t>(i[axis])][static_cast<std::size_t>(i[1 - axis])];
          });
        },
        {.may_fall_back = true});
    record.check(
        {input}, [=](Tensors x) { return unique(x[0], axis - 2).inverse; },
        [=](Arrays x) { return list(Distinct(x[0], axis).inverse); },
        {.dtype = DType::int32, .may_fall_back = true});
  };
  check(integers({9, 1}, 0, 4), 0);
  check(bools({2, 11}), 1);
  check(real({3, 2}), 0);
  check(given({6, 1}, {0, NAN, -0.0, NAN, 1, 1}), 0);
  check(given({4, 1}, {0, -0.0, 2, 2}, DType::float16), 0);
  check(integers({500, 2}, 0, 15, DType::int64), 0);
  check(real({3, 0}), 0);
  check(real({3, 0}), 1);
  record.refuses("unique: axis 0", [] { return unique(zeros({})).values; });
}

REEL_RECORD(setdiff1d, .tfjs = "setdiff1dAsync", .torch = "-") {
  const std::vector<Input> inputs{given({6}, {5, 1, 3, 5, NAN, -0.0}), given({4}, {3, 0, 7, NAN})};
  record.check(
      inputs, [](Tensors x) { return setdiff1d(x[0], x[1]).values; },
      [](Arrays) { return list({5, 1, 5, NAN}); }, {.may_fall_back = true});
  record.check(
      inputs, [](Tensors x) { return setdiff1d(x[0], x[1]).indices; },
      [](Arrays) { return list({0, 1, 3, 4}); }, {.dtype = DType::int32, .may_fall_back = true});
  record.check(
      {real({3}), constant({0})}, [](Tensors x) { return setdiff1d(x[0], x[1]).values; },
      [](Arrays x) { return x[0]; }, {.may_fall_back = true});
  record.refuses("setdiff1d: the shapes are [1, 1] and [1]",
                 [] { return setdiff1d(zeros({1, 1}), zeros({1})).values; });
  record.refuses("setdiff1d: y is int32", [] { return setdiff1d(zeros({1}), tensor({1})).values; });
}

}  // namespace
}  // namespace reel::test
