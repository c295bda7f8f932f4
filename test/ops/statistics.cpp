#include <algorithm>
#include <cmath>
#include <limits>

#include <reel/grad.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/statistics.hpp>

#include "reduction.hpp"
#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Reductions, scans and statistics");

double mean_of_terms(Group x) {
  double total = 0;
  for (const double value : x) total += value;
  return total / static_cast<double>(x.size());
}

double variance_of(Group x, double ddof = 0) {
  const double centre = mean_of_terms(x);
  double total = 0;
  for (const double value : x) total += (value - centre) * (value - centre);
  return total / (static_cast<double>(x.size()) - ddof);
}

double norm_of(Group x, double order) {
  double result = order == -inf ? inf : 0;
  for (const double value : x) {
    const double size = std::abs(value);
    if (std::isinf(order)) {
      result = order > 0 ? std::max(result, size) : std::min(result, size);
    } else if (order != 0 || size != 0) {
      result += std::pow(size, order);
    }
  }
  return std::isinf(order) || order == 0 ? result : std::pow(result, 1 / order);
}

/// That the gradient of `f` is 0 where every element is `value`.
void check_flat(Record& record, double value, const std::function<Tensor(const Tensor&)>& f) {
  record.check(
      {given({2}, {value, value})}, [=](Tensors x) { return grad(f)(x[0]); },
      [](Arrays) { return Array({2}, 0); });
}

REEL_RECORD(moments, .tfjs = "moments", .torch = "var_mean") {
  check_reductions(
      record, {[](const Tensor& x, const Axes& axes, bool keep) { return moments(x, axes, {keep}).mean; },
               mean_of_terms});
  ReductionCase spread{
      [](const Tensor& x, const Axes& axes, bool keep) { return moments(x, axes, {keep}).variance; },
      [](Group x) { return variance_of(x); }};
  check_reduction(record, spread, real({3, 4, 2}), {0, 2}, true);
  // The mean square less the squared mean would have no digit right here.
  spread.options.tolerance = {1e-4, 0};
  check_reduction(record, spread, constant({3000}, 5000, 5001), {0});
  record.refuses("moments: axis 1", [] { return moments(ones({2}), 1).mean; });
}

ReductionCase variance_with(double ddof) {
  return {[=](const Tensor& x, const Axes& axes, bool keep) { return variance(x, axes, {keep, ddof}); },
          [=](Group x) { return variance_of(x, ddof); }};
}

REEL_RECORD(variance, .torch = "var") {
  check_reductions(record, variance_with(0));
  check_reduction(record, variance_with(1), real({3, 4}), {0});
  check_reduction(record, variance_with(1), constant({3, 1}), {1});
  record.refuses("variance: ddof is -1", [] { return variance(ones({2}), 0, {.ddof = -1}); });
}

REEL_RECORD(stddev, .torch = "std") {
  check_reductions(record,
                   {[](const Tensor& x, const Axes& axes, bool keep) { return stddev(x, axes, {keep}); },
                    [](Group x) { return std::sqrt(variance_of(x)); }});
  check_flat(record, 3, [](const Tensor& x) { return stddev(x); });
  record.refuses("stddev: axis 1", [] { return stddev(ones({2}), 1); });
}

ReductionCase norm_with(double order, CaseOptions options = {}) {
  return {[=](const Tensor& x, const Axes& axes, bool keep) { return norm(x, axes, {order, keep}); },
          [=](Group x) { return norm_of(x, order); }, options};
}

REEL_RECORD(norm, .tfjs = "norm", .torch = "linalg.vector_norm") {
  check_reductions(record, norm_with(2));
  for (const double order : {2.0, 1.0, 0.0, 0.5, 1.5, 3.0, -1.0, -2.0, inf, -inf}) {
    check_reduction(record, norm_with(order), {.shape = {2, 3}, .values = {1, -2, 0.5, -0.75, 1.5, 3}}, {1});
    // Zeros, and numbers whose powers leave float32.
    for (const double size : {0.0, 1.0, 1e30, 1e-30})
      check_reduction(record, norm_with(order, {.tolerance = {1e-5, 0}}),
                      given({2, 2}, {3 * size, -4 * size, 0, size}), {1});
    check_reduction(record, norm_with(order), given({2}, {1, -inf}), {0});
    check_reduction(record, norm_with(order), constant({2, 0}), {1});
    check_flat(record, 0, [=](const Tensor& x) { return norm(x, 0, {order}); });
  }
  check_reduction(record, norm_with(2), {.shape = {3}, .values = {0, 3, 4}}, {0});
  check_reduction(record, norm_with(2), given({2}, {1, NAN}), {0});
  check_reduction(record, norm_with(100), given({2}, {30, 31}), {0});
  check_reduction(record, norm_with(2, {.dtype = DType::float32}), integers({5}, -1e6, 1e6), {0});
  record.refuses("norm: order is nan", [] { return norm(ones({2}), 0, {NAN}); });
  record.refuses("norm: axis 1", [] { return norm(ones({2}), 1); });
}

REEL_RECORD(matrix_norm, .tfjs = "norm", .torch = "linalg.matrix_norm") {
  record.check(
      {real({2, 3, 4})}, [](Tensors x) { return matrix_norm(x[0]); },
      [](Arrays x) { return reduced(x[0], {1, 2}, false, [](Group g) { return norm_of(g, 2); }); });
  for (const double order : {1.0, -1.0, inf, -inf}) {
    // Axis 2 numbers the rows, and axis 0 the columns.
    record.check(
        {real({3, 2, 4})}, [=](Tensors x) { return matrix_norm(x[0], {2, 0}, {order, true}); },
        [=](Arrays x) {
          const Array sums =
              reduced(x[0], {std::isinf(order) ? 0 : 2}, true, [](Group g) { return norm_of(g, 1); });
          return reduced(sums, {0, 2}, true, [=](Group g) { return norm_of(g, order * inf); });
        });
  }
  record.refuses("matrix_norm: order is 2", [] { return matrix_norm(ones({2, 2}), {0, 1}, {2}); });
  record.refuses("matrix_norm: the axes are [0]; expected two", [] { return matrix_norm(ones({2, 2}), 0); });
  record.refuses("matrix_norm: axis -2", [] { return matrix_norm(ones({2})); });
}

REEL_RECORD(moving_average, .tfjs = "movingAverage", .torch = "-") {
  const auto check = [&](double decay, MovingAverageOptions options, double weight) {
    record.check(
        {real({2, 3}), real({2, 3})}, [=](Tensors x) { return moving_average(x[0], x[1], decay, options); },
        [=](Arrays x) {
          return tabulate({2, 3}, [&](const Index& i) { return (1 - weight) * x[0][i] + weight * x[1][i]; });
        });
  };
  check(0.9, {}, 0.1);
  check(0.9, {.step = 1}, 1);
  check(0.5, {.step = 3}, 4.0 / 7);
  check(0, {.step = 3}, 1);
  check(1, {.step = 4}, 0.25);
  record.refuses("moving_average: x has shape [3]; expected [2]",
                 [] { return moving_average(ones({2}), ones({3}), 0.5); });
  record.refuses("moving_average: decay is 2", [] { return moving_average(ones({2}), ones({2}), 2); });
  record.refuses("moving_average: step is 0",
                 [] { return moving_average(ones({2}), ones({2}), 0.5, {.step = 0}); });
}

REEL_RECORD(normalize, .torch = "F.normalize") {
  check_stored(record, [](Tensors x) { return normalize(x[0]); });
  check_stored(record, [](Tensors x) { return normalize(x[0], 0, {.order = 1}); });
}

REEL_RECORD(cdist, .torch = "cdist") {
  check_stored(record, [](Tensors x) { return cdist(x[0], x[1]); });
  check_stored(record, [](Tensors x) { return cdist(x[0], x[1], {1}); });
  record.refuses("expected [..., m, d]", [] { return cdist(ones({2, 3}), ones({2, 2})); });
}

REEL_RECORD(count_nonzero, .torch = "count_nonzero") {
  check_stored(record, [](Tensors x) { return count_nonzero(x[0], 1); });
}

}  // namespace
}  // namespace reel::test
