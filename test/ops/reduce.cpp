#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <reel/grad.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/reduce.hpp>

#include "reduction.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Reductions, scans and statistics");

ReductionCase plain(Tensor (*op)(const Tensor&, const Axes&, const ReduceOptions&),
                    double (*reference)(Group), CaseOptions options = {}) {
  return {[=](const Tensor& x, const Axes& axes, bool keep) { return op(x, axes, {keep}); }, reference,
          options};
}

ReductionCase giving(DType dtype, ReductionCase reduction) {
  reduction.options.dtype = dtype;
  return reduction;
}

/// That the gradient of `reduction` over all of `x` is `expected`.
void check_gradient(Record& record, const ReductionCase& reduction, const std::vector<double>& x,
                    const std::vector<double>& expected) {
  const auto f = [=](const Tensor& input) { return reduction.op(input, 0, false); };
  record.check(
      {given({x.size()}, x)}, [=](Tensors input) { return grad(f)(input[0]); },
      [=](Arrays) { return Array({x.size()}, expected); });
}

double total(Group x) { return std::accumulate(x.begin(), x.end(), 0.0); }

REEL_RECORD(sum, .tfjs = "sum", .torch = "sum") {
  ReductionCase summed = plain(sum, total);
  check_reductions(record, summed);
  check_reduction(record, summed, real({2, 0}), {1});
  check_reduction(record, summed, integers({5, 37}, -1e7, 1e7), {1});
  check_reduction(record, giving(DType::int32, summed), bools({4, 5}), {0});
  // Runs and rows that are folded in pieces, alone and in turn.
  check_reduction(record, summed, constant({3, 9001}), {1});
  check_reduction(record, summed, constant({270, 2, 3, 21}), {0, 2});
  check_reduction(record, summed, constant({2, 2, 4200}), {0, 2});
  // One running float32 total would be off by 1e-3.
  const std::vector<double> tenths(140000, 0.1);
  check_reduction(record, summed, given({140000}, tenths), {0});
  check_reduction(record, summed, given({70000, 2}, tenths), {0});
  record.refuses("sum: axis 2", [] { return sum(ones({2, 2}), 2); });
  record.refuses("sum: ", [] { return sum(ones({2, 2}), {0, -2}); });
  record.refuses("sum: x is float16", [] { return sum(ones({2}, {.dtype = DType::float16})); });
}

REEL_RECORD(mean, .tfjs = "mean", .torch = "mean") {
  const ReductionCase average = plain(mean, [](Group x) { return total(x) / static_cast<double>(x.size()); });
  check_reductions(record, average);
  check_reduction(record, average, constant({2, 0}), {1});
  check_reduction(record, giving(DType::float32, average), integers({3, 4}, -9, 9), {0});
  record.refuses("mean: axis -3", [] { return mean(ones({2, 2}), -3); });
}

REEL_RECORD(prod, .tfjs = "prod", .torch = "prod") {
  const ReductionCase product =
      plain(prod, [](Group x) { return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies()); });
  check_reductions(record, product, real({}, 0.9, 1.1));
  check_reduction(record, product, real({2, 0}), {1});
  check_reduction(record, product, integers({3, 9}, -4, 4), {1});
  // One, two and three zeros.
  const Input zeros{.shape = {3, 4}, .values = {2, 0, 3, -1, 0, 1.5, 0, 2, 0, 0, 3, 0}};
  check_reduction(record, product, zeros, {1});
  check_reduction(record, product, zeros, {0});
  check_gradient(record, product, {2, 0, 3}, {0, 6, 0});
  record.refuses("prod: axis 1", [] { return prod(ones({2}), 1); });
}

/// The first NaN, or else the first element that none exceeds when multiplied by `sign`.
std::size_t first_extreme(Group x, double sign) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < x.size() && !std::isnan(x[best]); ++i) {
    if (std::isnan(x[i]) || sign * x[i] > sign * x[best]) best = i;
  }
  return best;
}

/// Rows with a NaN at the start, in a register and in the tail, and without.
Input with_nans() {
  std::vector<double> values(std::size_t{4} * 37);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * 7 % 11);
  values[0] = values[37 + 18] = values[37 + 20] = values[2 * 37 + 36] = NAN;
  return given({4, 37}, values);
}

void check_extreme(Record& record, const ReductionCase& extreme, double sign) {
  check_reductions(record, extreme);
  check_reduction(record, extreme, constant({2, 0}), {1});
  check_reduction(record, extreme, constant({2, 9001}), {1});
  check_reduction(record, extreme, integers({3, 40}, -2e9, 2e9), {1});
  check_reduction(record, extreme, bools({9, 2}), {1});
  check_reduction(record, extreme, with_nans(), {0});
  check_reduction(record, extreme, with_nans(), {1});
  check_gradient(record, extreme, {sign, 0, sign}, {0.5, 0, 0.5});
  record.refuses(record.name + ": axis 1", [=] { return extreme.op(ones({2}), 1, false); });
}

REEL_RECORD(max, .tfjs = "max", .torch = "amax") {
  check_extreme(record, plain(max, [](Group x) { return x.empty() ? -inf : x[first_extreme(x, 1)]; }), 1);
}

REEL_RECORD(min, .tfjs = "min", .torch = "amin") {
  check_extreme(record, plain(min, [](Group x) { return x.empty() ? inf : x[first_extreme(x, -1)]; }), -1);
}

void check_index(Record& record, Tensor (*op)(const Tensor&, int, const ReduceOptions&), double sign) {
  const auto check = [&](const Input& input, int axis, bool keep = false) {
    record.check(
        {input}, [=](Tensors x) { return op(x[0], axis, {keep}); },
        [=](Arrays x) {
          return reduced(x[0], {axis}, keep,
                         [=](Group g) { return static_cast<double>(first_extreme(g, sign)); });
        },
        {.dtype = DType::int32});
  };
  check(real({2, 3}), 1);
  for (int axis = -4; axis < 0; ++axis) check(integers(record.pick_shape(4, 1, 5), 0, 3), axis, axis == -2);
  check(real({130, 260}), 0);
  check(bools({4, 3}), 1);
  check(real({0, 3}), 1);
  check(with_nans(), 1);
  record.refuses(record.name + ": axis 0 of shape [0, 2] is empty", [=] { return op(ones({0, 2}), 0, {}); });
}

REEL_RECORD(argmax, .tfjs = "argMax", .torch = "argmax") { check_index(record, argmax, 1); }

REEL_RECORD(argmin, .tfjs = "argMin", .torch = "argmin") { check_index(record, argmin, -1); }

void check_truth(Record& record, const ReductionCase& truth) {
  check_reductions(record, giving(DType::boolean, truth), bools({}));
  check_reduction(record, truth, bools({2, 0}), {1});
  check_reduction(record, giving(DType::boolean, truth), given({3, 2}, {0, -0.0, -0.5, NAN, 0, 0.5}), {1});
  record.refuses(record.name + ": axis 1", [=] { return truth.op(ones({2}), 1, false); });
}

REEL_RECORD(all, .tfjs = "all", .torch = "all") {
  check_truth(record, plain(all, [](Group x) { return std::ranges::count(x, 0.0) == 0 ? 1.0 : 0.0; }));
}

REEL_RECORD(any, .tfjs = "any", .torch = "any") {
  check_truth(record,
              plain(any, [](Group x) { return std::ranges::count(x, 0.0) < std::ssize(x) ? 1.0 : 0.0; }));
}

REEL_RECORD(logsumexp, .tfjs = "logSumExp", .torch = "logsumexp") {
  const ReductionCase smooth = plain(logsumexp, [](Group x) {
    double powers = 0;
    for (const double value : x) powers += std::exp(value);
    return std::log(powers);
  });
  check_reductions(record, smooth);
  check_reduction(record, smooth, constant({2, 0}), {1});
  check_reduction(record, smooth, real({2, 5}, 300, 305), {1});
  check_reduction(record, smooth, real({2, 5}, -305, -300), {1});
  check_reduction(record, smooth, given({6, 2}, {-inf, -inf, inf, 1, -inf, 1, inf, -inf, inf, inf, NAN, inf}),
                  {1});
  check_gradient(record, smooth, {-inf, 3, 3}, {0, 0.5, 0.5});
  check_gradient(record, smooth, {-inf, -inf}, {0, 0});
  record.refuses("logsumexp: axis 1", [] { return logsumexp(ones({2}), 1); });
}

REEL_RECORD(sum_to, .torch = "Tensor.sum_to_size") {
  const auto check = [&](const Shape& from, const Shape& to) {
    record.check(
        {real(from)}, [=](Tensors x) { return sum_to(x[0], to); },
        [=](Arrays x) {
          Array y(to, 0);
          for_each_index(from, [&](const Index& i) { y[i] += x[0][i]; });
          return y;
        });
  };
  check({2, 3}, {3});
  check({2, 3, 4}, {3, 1});
  check({2, 3, 4}, {2, 1, 4});
  check({1, 1, 4}, {4});
  check({2, 3}, {});
  check({0, 3}, {1, 3});
  record.refuses("sum_to: shape [2] does not broadcast to [2, 3]", [] { return sum_to(ones({2, 3}), {2}); });
}

}  // namespace
}  // namespace reel::test
