#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <reel/ops/create.hpp>
#include <reel/ops/sort.hpp>

#include "support/record.hpp"
#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Sorting and searching");

constexpr CaseOptions gives_indices{.dtype = DType::int32};

bool before(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// The first `count` elements of a stable sort along `axis`, or their indices.
Array ordered(const Array& x, int axis, std::int64_t count, bool descending, bool indices) {
  if (axis < 0) axis += x.rank();
  Shape shape = x.shape();
  shape[axis] = count;
  Array y(shape, 0);
  shape[axis] = 1;
  for_each_index(shape, [&](Index at) {
    std::vector<double> line;
    for (at[axis] = 0; at[axis] < x.shape(axis); ++at[axis]) line.push_back(x[at]);
    std::vector<std::size_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return descending ? before(line[b], line[a]) : before(line[a], line[b]);
    });
    for (at[axis] = 0; at[axis] < count; ++at[axis]) {
      const std::size_t from = order[static_cast<std::size_t>(at[axis])];
      y[at] = indices ? static_cast<double>(from) : line[from];
    }
  });
  return y;
}

Input special_reals() { return given({10}, {0, NAN, -0.0, inf, -1, -NAN, 0, -inf, 1e-30, -1}); }
Input special_integers() {
  return given({7}, {2147483647, 16777217, -2147483648.0, 16777216, 2147483647, -2147483648.0, 0},
               DType::int32);
}

void check_sorts(Record& record, bool indices) {
  for (const bool descending : {false, true}) {
    const auto check = [&](const Input& input, int axis) {
      record.check(
          {input}, [=](Tensors x) { return (indices ? argsort : sort)(x[0], axis, {descending}); },
          [=](Arrays x) { return ordered(x[0], axis, x[0].shape(axis), descending, indices); },
          indices ? gives_indices : CaseOptions{.tolerance = exact});
    };
    check(real({2, 5}), -1);
    check(real(record.pick_shape(4, 1, 4)), static_cast<int>(record.pick(-4, 3)));
    check(real(record.pick_shape(8, 1, 2)), 3);
    check(integers({2, descending ? 300 : 4500}, -50, 50), 1);
    check(bools({6}), 0);
    check(real({2, 0}), 1);
    check(special_reals(), 0);
    check(special_integers(), 0);
  }
}

REEL_RECORD(sort, .torch = "sort") {
  check_sorts(record, false);
  record.refuses("sort: axis -1", [] { return sort(ones({})); });
  record.refuses("sort: x is complex64", [] { return sort(ones({2}, {.dtype = DType::complex64})); });
}

REEL_RECORD(argsort, .torch = "argsort") {
  check_sorts(record, true);
  record.refuses("argsort: axis 1", [] { return argsort(ones({2}), 1); });
}

REEL_RECORD(top_k, .tfjs = "topk", .torch = "topk") {
  const auto check = [&](const Input& input, std::int64_t k, TopKOptions options = {}) {
    record.check(
        {input}, [=](Tensors x) { return top_k(x[0], k, options).values; },
        [=](Arrays x) { return ordered(x[0], options.axis, k, options.largest, false); });
    record.check(
        {input}, [=](Tensors x) { return top_k(x[0], k, options).indices; },
        [=](Arrays x) { return ordered(x[0], options.axis, k, options.largest, true); }, gives_indices);
  };
  check(real({2, 5}), 2);
  check(real({3, 4, 2}), 3, {.axis = 1, .largest = false});
  check(real({2, 3}), 0);
  check(real({2, 3}), 3);
  check(constant({2, 4200}), 1);
  for (const int k : {5, 17, 300}) check(integers({2, 700}, 0, 40), k);
  check(special_reals(), 6);
  check(special_integers(), 6);
  // Each element beats all before it.
  std::vector<double> rising(200);
  std::iota(rising.begin(), rising.end(), 0);
  check(given({200}, rising), 3);
  record.refuses("top_k: k is 4; expected 0 to the size of the axis, 3",
                 [] { return top_k(ones({2, 3}), 4).values; });
  record.refuses("top_k: k is -1", [] { return top_k(ones({3}), -1).values; });
  record.refuses("top_k: axis -1", [] { return top_k(ones({})).values; });
}

REEL_RECORD(in_top_k, .tfjs = "inTopKAsync", .torch = "-") {
  const auto check = [&](const Input& predictions, const Input& targets, std::int64_t k) {
    record.check(
        {predictions, targets}, [=](Tensors x) { return in_top_k(x[0], x[1], k); },
        [=](Arrays x) {
          return tabulate(targets.shape, [&](const Index& row) {
            const std::int64_t target = x[1].integer(row);
            if (target < 0 || target >= x[0].shape(-1)) return false;
            const double own = x[0][row.concat(target)];
            return sum_over({x[0].shape(-1)}, [&](const Index& i) {
                     const double other = x[0][row.concat(i)];
                     return other > own || (other == own && i[0] < target);
                   }) < static_cast<double>(k);
          });
        },
        {.dtype = DType::boolean});
  };
  check(real({6, 4}), integers({6}, 0, 3), 2);
  check(integers({5, 7, 6}, 0, 2), integers({5, 7}, -1, 6), 3);
  check(real({4}), integers({}, 0, 3), 0);
  check(real({4, 3}), given({4}, {1, 4294967297, -4294967295, 3}, DType::int64), 3);
  record.refuses("in_top_k: targets has shape [3]; expected [2]",
                 [] { return in_top_k(ones({2, 3}), tensor({0, 1, 2})); });
  record.refuses("in_top_k: targets is float32", [] { return in_top_k(ones({2, 3}), ones({2})); });
  record.refuses("in_top_k: k is 4", [] { return in_top_k(ones({2, 3}), tensor({0, 1}), 4); });
}

REEL_RECORD(searchsorted, .tfjs = "searchSorted", .torch = "searchsorted") {
  for (const Side side : {Side::left, Side::right}) {
    const auto check = [&](const Input& sorted, const Input& values) {
      record.check(
          {sorted, values}, [=](Tensors x) { return searchsorted(x[0], x[1], {side}); },
          [=](Arrays x) {
            return tabulate(values.shape, [&](const Index& at) {
              return sum_over({x[0].shape(-1)}, [&](const Index& i) {
                const double element = x[0][at.slice(0, x[0].rank() - 1).concat(i)];
                return side == Side::left ? before(element, x[1][at]) : !before(x[1][at], element);
              });
            });
          },
          gives_indices);
    };
    check(given({2, 4}, {-1, 0, 0, 1, -2, -2, 1, 1}), given({2, 3}, {0, 2, -1.5, 1, -2, -3}));
    check(given({5}, {-1, 0, 0, 1, 1}, DType::int32), integers({50, 2, 23}, -2, 2));
    check(given({3}, {-1, 0, 1}, DType::int32), real({}));
    check(given({7}, {-inf, -1, -0.0, 0, inf, NAN, NAN}), special_reals());
    check(given({3}, {-2147483648.0, 16777217, 2147483647}, DType::int32), special_integers());
    check(real({2, 0}), real({2, 3}));
  }
  record.refuses("searchsorted: sorted has shape [2, 3] and values [3, 3]",
                 [] { return searchsorted(ones({2, 3}), ones({3, 3})); });
  record.refuses("searchsorted: sorted has shape []", [] { return searchsorted(ones({}), ones({3})); });
}

REEL_RECORD(isin, .torch = "isin") {
  check_stored(record, [](Tensors x) { return isin(x[0], x[1]); });
}

}  // namespace
}  // namespace reel::test
