#include <algorithm>
#include <cmath>
#include <functional>

#include <reel/grad.hpp>
#include <reel/nn/loss.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/record.hpp"
#include "support/stored.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Losses");

using nn::Reduction;
using Loss = std::function<Tensor(const Tensor&, const Tensor&, Reduction, const Tensor&)>;
using Losses = std::function<Array(const Array&, const Array&)>;

Array reduced(const Array& losses, const Array& weights, Reduction reduction) {
  Array weighted = tabulate(losses.shape(), [&](const Index& i) { return losses[i] * weights[i]; });
  if (reduction == Reduction::none) return weighted;
  const double total = sum_over(losses.shape(), [&](const Index& i) { return weighted[i]; });
  const double count = sum_over(losses.shape(), [&](const Index& i) {
    return reduction == Reduction::mean ? weights[i] : static_cast<double>(weights[i] != 0);
  });
  return {{}, reduction == Reduction::sum || count == 0 ? total : total / count};
}

/// Checks a loss whose losses have `rows` as their last size, without weights and then with each reduction.
void check_loss(Record& record, const Input& prediction, const Input& target, int rows, const Loss& op,
                const Losses& losses) {
  record.check(
      {prediction, target}, [=](Tensors x) { return op(x[0], x[1], Reduction::mean, {}); },
      [=](Arrays x) { return reduced(losses(x[0], x[1]), Array({}, 1), Reduction::mean); });
  for (const Reduction reduction :
       {Reduction::mean, Reduction::sum, Reduction::none, Reduction::sum_by_nonzero_weights}) {
    const Input weights =
        reduction == Reduction::sum_by_nonzero_weights ? integers({rows}, 0, 2) : real({rows}, 0.5, 2);
    record.check(
        {prediction, target, weights}, [=](Tensors x) { return op(x[0], x[1], reduction, x[2]); },
        [=](Arrays x) { return reduced(losses(x[0], x[1]), x[2], reduction); });
  }
}

/// `loss` with `options`, whose first two members are filled in at the call.
template <class Options>
Loss with(Tensor (*loss)(const Tensor&, const Tensor&, const Options&), const Options& options = {}) {
  return [=](const Tensor& prediction, const Tensor& target, Reduction reduction, const Tensor& weights) {
    Options all = options;
    all.reduction = reduction;
    all.weights = weights;
    return loss(prediction, target, all);
  };
}

Losses each(const std::function<double(double, double)>& f) {
  return [=](const Array& p, const Array& t) {
    return tabulate(p.shape(), [&](const Index& i) { return f(p[i], t[i]); });
  };
}

void check_refusals(Record& record, const Loss& op) {
  record.refuses(record.name + ": the prediction has shape [3, 1], but the target has shape [3]",
                 [=] { return op(ones({3, 1}), ones({3}), Reduction::mean, {}); });
  record.refuses(record.name + ": the weights have shape [5]",
                 [=] { return op(ones({3, 2}), ones({3, 2}), Reduction::sum, ones({5})); });
}

void check_elementwise(Record& record, const Input& prediction, const Input& target, const Loss& op,
                       const std::function<double(double, double)>& f) {
  check_loss(record, prediction, target, static_cast<int>(prediction.shape.back()), op, each(f));
  check_refusals(record, op);
}

REEL_RECORD(weighted_loss, .tfjs = "losses.computeWeightedLoss", .torch = "-") {
  const Loss op = [](const Tensor& x, const Tensor&, Reduction reduction, const Tensor& weights) {
    return nn::weighted_loss(x, {reduction, weights});
  };
  check_loss(record, real({3, 7}), constant({}), 7, op, [](const Array& x, const Array&) { return x; });
  for (const Reduction reduction : {Reduction::mean, Reduction::sum_by_nonzero_weights}) {
    record.check(
        {real({3}), given({}, {0})}, [=](Tensors x) { return nn::weighted_loss(x[0], {reduction, x[1]}); },
        [](Arrays) { return Array({}, 0); });
  }
  record.refuses("weighted_loss: the weights have shape [2, 3]",
                 [] { return nn::weighted_loss(ones({3}), {.weights = ones({2, 3})}); });
}

REEL_RECORD(mean_squared_error, .tfjs = "losses.meanSquaredError", .torch = "F.mse_loss") {
  check_elementwise(record, real({3, 7}), real({3, 7}), with(nn::mean_squared_error),
                    [](double p, double t) { return (p - t) * (p - t); });
}

REEL_RECORD(mean_absolute_error, .tfjs = "losses.absoluteDifference", .torch = "F.l1_loss") {
  check_elementwise(record, real({3, 7}), real({3, 7}), with(nn::mean_absolute_error),
                    [](double p, double t) { return std::abs(p - t); });
}

REEL_RECORD(huber_loss, .tfjs = "losses.huberLoss", .torch = "F.huber_loss") {
  check_elementwise(record, real({3, 7}), real({3, 7}), with(nn::huber_loss, {.delta = 1.5}),
                    [](double p, double t) {
                      const double error = std::abs(p - t);
                      return error <= 1.5 ? error * error / 2 : 1.5 * (error - 0.75);
                    });
  record.refuses("delta is 0", [] { return nn::huber_loss(ones({2}), ones({2}), {.delta = 0}); });
}

REEL_RECORD(hinge_loss, .tfjs = "losses.hingeLoss", .torch = "-") {
  check_elementwise(record, real({3, 7}), integers({3, 7}, 0, 1), with(nn::hinge_loss),
                    [](double p, double t) { return std::max(t > 0 ? 1 - p : 1 + p, 0.0); });
}

REEL_RECORD(log_loss, .tfjs = "losses.logLoss", .torch = "F.binary_cross_entropy") {
  const auto f = [](double p, double t) {
    return -t * std::log(p + 1e-7) - (1 - t) * std::log(1 - p + 1e-7);
  };
  check_elementwise(record, real({3, 7}, 0.1, 0.9), real({3, 7}, 0, 1), with(nn::log_loss), f);
  check_loss(record, given({4}, {0, 0, 1, 1}), given({4}, {0, 1, 0, 1}), 4, with(nn::log_loss), each(f));
  record.refuses("epsilon is -1", [] { return nn::log_loss(ones({2}), ones({2}), {.epsilon = -1}); });
}

REEL_RECORD(sigmoid_cross_entropy, .tfjs = "losses.sigmoidCrossEntropy",
            .torch = "F.binary_cross_entropy_with_logits") {
  check_elementwise(record, real({3, 7}), real({3, 7}, 0, 1),
                    with(nn::sigmoid_cross_entropy, {.label_smoothing = 0.2}), [](double x, double t) {
                      const double p = 1 / (1 + std::exp(-x));
                      return -(0.8 * t + 0.1) * std::log(p) - (0.9 - 0.8 * t) * std::log(1 - p);
                    });
  record.check(
      {given({4}, {1e4, 1e4, -1e4, -1e4}), given({4}, {0, 1, 0, 1})},
      [](Tensors x) { return nn::sigmoid_cross_entropy(x[0], x[1], {Reduction::none}); },
      [](Arrays) { return Array({4}, {1e4, 0, 0, 1e4}); }, {.tolerance = exact});
  record.refuses("label_smoothing is 2",
                 [] { return nn::sigmoid_cross_entropy(ones({2}), ones({2}), {.label_smoothing = 2}); });
}

REEL_RECORD(cosine_distance, .tfjs = "losses.cosineDistance", .torch = "-") {
  for (const bool normalize : {true, false}) {
    check_loss(record, real({4, 6}), real({4, 6}), 6,
               with(nn::cosine_distance, {.axis = 0, .normalize = normalize}),
               [=](const Array& p, const Array& t) {
                 return tabulate({6}, [&](const Index& i) {
                   const auto dot = [&](const Array& a, const Array& b) {
                     return sum_over({4}, [&](const Index& k) { return a[k.concat(i)] * b[k.concat(i)]; });
                   };
                   return 1 - dot(p, t) / (normalize ? std::sqrt(dot(p, p) * dot(t, t)) : 1);
                 });
               });
  }
  record.check(
      {given({2}, {0, 0}), real({2})}, [](Tensors x) { return nn::cosine_distance(x[0], x[1]); },
      [](Arrays) { return Array({}, 1); });
  check_refusals(record, with(nn::cosine_distance));
}

/// For each row, the cross-entropy against `target(row, class)` after smoothing.
Array row_entropies(const Array& logits, double smoothing,
                    const std::function<double(const Index&, std::int64_t)>& target) {
  const Shape classes{logits.shape(-1)};
  return tabulate(logits.shape().slice(0, logits.rank() - 1), [&](const Index& row) {
    const double total = sum_over(classes, [&](const Index& c) { return std::exp(logits[row.concat(c)]); });
    return sum_over(classes, [&](const Index& c) {
      const double share = target(row, c[0]) * (1 - smoothing) + smoothing / static_cast<double>(classes[0]);
      return share * (std::log(total) - logits[row.concat(c)]);
    });
  });
}

REEL_RECORD(softmax_cross_entropy, .tfjs = "losses.softmaxCrossEntropy", .torch = "F.cross_entropy") {
  for (const double smoothing : {0.0, 0.3}) {
    check_loss(record, real({2, 6, 4}), real({2, 6, 4}, 0, 0.5), 6,
               with(nn::softmax_cross_entropy, {.label_smoothing = smoothing}),
               [=](const Array& x, const Array& t) {
                 return row_entropies(x, smoothing,
                                      [&](const Index& row, std::int64_t c) { return t[row.concat(c)]; });
               });
  }
  record.check(
      {given({3}, {1e4, -1e4, -HUGE_VAL}), given({3}, {0.5, 0.5, 0})},
      [](Tensors x) { return nn::softmax_cross_entropy(x[0], x[1]); }, [](Arrays) { return Array({}, 1e4); });
  check_refusals(record, with(nn::softmax_cross_entropy));
}

REEL_RECORD(cross_entropy, .torch = "F.cross_entropy") {
  const auto losses = [](const Array& x, const Array& labels, double smoothing) {
    return row_entropies(x, smoothing,
                         [&](const Index& row, std::int64_t c) { return labels.integer(row) == c ? 1 : 0; });
  };
  for (const double smoothing : {0.0, 0.3}) {
    check_loss(record, real({2, 6, 4}), integers({2, 6}, 0, 3), 6,
               with(nn::cross_entropy, {.label_smoothing = smoothing}),
               [=](const Array& x, const Array& labels) { return losses(x, labels, smoothing); });
  }
  for (const Reduction reduction : {Reduction::mean, Reduction::none}) {
    for (const bool weighted : {false, true}) {
      record.check(
          {real({5, 4}), given({5}, {2, -100, 0, 3, -100}, weighted ? DType::int64 : DType::int32),
           real({5}, 0.5, 2)},
          [=](Tensors x) {
            return nn::cross_entropy(x[0], x[1], {reduction, weighted ? x[2] : Tensor(), 0.1, -100});
          },
          [=](Arrays x) {
            const Array weights =
                tabulate({5}, [&](const Index& i) { return x[1][i] < 0 ? 0 : (weighted ? x[2][i] : 1); });
            return reduced(losses(x[0], x[1], 0.1), weights, reduction);
          });
    }
  }
  record.check(
      {given({1, 2}, {-HUGE_VAL, 0}), given({1}, {7}, DType::int32)},
      [](Tensors x) { return nn::cross_entropy(x[0], x[1], {.ignore_index = 7}); },
      [](Arrays) { return Array({}, 0); });
  record.refuses("out of range", [] {
    return nn::cross_entropy(ones({1, 3}), tensor({std::int64_t{1} << 32U}), {.ignore_index = 0});
  });
  record.refuses("cross_entropy: labels is float32",
                 [] { return nn::cross_entropy(ones({1, 3}), ones({1}), {.ignore_index = 0}); });
}

REEL_RECORD(kl_div, .torch = "F.kl_div") {
  check_stored(record, [](Tensors x) { return nn::kl_div(x[0], x[1]); });
}

REEL_RECORD(ctc_loss, .torch = "F.ctc_loss") {
  check_stored(record, [](Tensors x) {
    return nn::ctc_loss(log_softmax(x[0]), x[1],
                        {.reduction = nn::Reduction::none, .input_lengths = x[2], .target_lengths = x[3]});
  });
  record.refuses("ctc_loss: index 7 is out of range",
                 [] { return nn::ctc_loss(zeros({1, 2, 3}), tensor({{7}})); });
  record.refuses("ctc_loss: index 3 is out of range", [] {
    return nn::ctc_loss(zeros({1, 2, 3}), tensor({{1}}), {.input_lengths = tensor({3})});
  });
}

TEST_CASE("a CTC loss without enough steps is infinite, and spoils no gradient", "[ops]") {
  const auto loss = [](const Tensor& x) {
    return nn::ctc_loss(x, tensor({{1, 1}, {1, 2}}), {.reduction = nn::Reduction::none});
  };
  const auto [losses, slopes] = value_and_grad(loss)(full({2, 2, 3}, -1));
  CHECK_FINE(difference(losses, tensor({INFINITY, 2.F})));
  CHECK_FINE(difference(sum(slopes, {1, 2}), tensor({0.F, -2.F})));
}

}  // namespace
}  // namespace reel::test
