#include <reel/nn/loss.hpp>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/ops/view.hpp>

namespace reel::nn {
namespace {

using reel::detail::fail;

/// `x` in a floating-point dtype that also holds the values of `other`.
Tensor real(std::string_view op, const Tensor& x, const Tensor& other) {
  const DType dtype = promote_types(DType::float32, promote_types(x.dtype(), other.dtype(), op), op);
  if (dtypes::complexes.contains(dtype)) fail(op, "an input is ", dtype, "; expected real numbers");
  return cast(x, dtype);
}

void check_weights(std::string_view op, const Tensor& weights, const Shape& losses) {
  if (weights.defined() && !broadcasts_to(weights.shape(), losses))
    fail(op, "the weights have shape ", weights.shape(), ", which does not broadcast to the losses' shape ",
         losses);
}

/// `x` with zeros for the infinities and NaNs that do not count, and would give NaN even so, at least in the
/// gradient. A loss is over `axis` of `x`, if there is one.
Tensor without_unweighted(std::string_view op, const Tensor& x, const Tensor& weights,
                          std::optional<int> axis) {
  if (!weights.defined() || (axis && x.rank() == 0)) return x;
  const int at = axis ? resolve_axis(*axis, x.shape(), op) : x.rank();
  const Shape losses = x.shape().slice(0, at).concat(x.shape().slice(std::min(at + 1, x.rank()), x.rank()));
  check_weights(op, weights, losses);
  const Tensor counts = broadcast_to(not_equal(weights, 0), losses);
  return where(logical_or(axis ? expand_dims(counts, at) : counts, isfinite(x)), x, 0);
}

/// The two arguments of a loss, checked and in one floating-point dtype.
std::pair<Tensor, Tensor> operands(std::string_view op, const Tensor& prediction, const Tensor& target,
                                   const Tensor& weights, std::optional<int> axis = {}) {
  if (prediction.shape() != target.shape())
    fail(op, "the prediction has shape ", prediction.shape(), ", but the target has shape ", target.shape());
  return {without_unweighted(op, real(op, prediction, target), weights, axis),
          without_unweighted(op, real(op, target, prediction), weights, axis)};
}

/// `share * value`, but 0 where the share is 0 and the value infinite.
Tensor share_of(const Tensor& share, const Tensor& value) {
  return share * where(logical_and(equal(share, 0), isinf(value)), 0, value);
}

/// `counts` tells how much each loss counts towards the divisor of a mean, besides its weight; 1 if absent.
Tensor reduce(std::string_view op, const Tensor& losses, Reduction reduction, const Tensor& weights,
              const Tensor& counts = {}) {
  check_weights(op, weights, losses.shape());
  Tensor factors = weights.defined() ? real(op, weights, losses) : Tensor();
  Tensor weighted = factors.defined() ? share_of(factors, losses) : losses;
  if (reduction == Reduction::none) return weighted;
  if (reduction == Reduction::sum) return sum(weighted);
  if (counts.defined()) factors = factors.defined() ? factors * counts : counts;
  if (!factors.defined()) return mean(weighted);
  const Tensor shares = reduction == Reduction::mean ? factors : cast(not_equal(factors, 0), factors.dtype());
  const Tensor total = sum(broadcast_to(shares, losses.shape()));
  return sum(weighted) / where(equal(total, 0), 1, total);
}

double checked_smoothing(std::string_view op, double smoothing) {
  if (!(smoothing >= 0 && smoothing <= 1)) fail(op, "label_smoothing is ", smoothing, "; expected 0 to 1");
  return smoothing;
}

Tensor smoothed(std::string_view op, const Tensor& target, double smoothing, std::int64_t classes) {
  if (checked_smoothing(op, smoothing) == 0) return target;
  return multiply_add(target, 1 - smoothing, smoothing / static_cast<double>(classes));
}

/// Labels as int32, which can be compared. Those beyond its range saturate, and so stay out of range.
Tensor comparable(std::string_view op, const Tensor& labels) {
  if (labels.dtype() == DType::int32) return labels;
  if (labels.dtype() != DType::int64) fail(op, "labels is ", labels.dtype(), "; expected ", dtypes::indices);
  const Tensor rounded = cast(labels, DType::float32);
  return where(abs(rounded) < 0x1p31, cast(labels, DType::int32), cast(rounded, DType::int32));
}

}  // namespace

Tensor weighted_loss(const Tensor& losses, const LossOptions& options) {
  constexpr std::string_view op = "weighted_loss";
  return reduce(op, without_unweighted(op, real(op, losses, losses), options.weights, {}), options.reduction,
                options.weights);
}

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target, const LossOptions& options) {
  constexpr std::string_view op = "mean_squared_error";
  const auto [p, t] = operands(op, prediction, target, options.weights);
  return reduce(op, squared_difference(p, t), options.reduction, options.weights);
}

Tensor mean_absolute_error(const Tensor& prediction, const Tensor& target, const LossOptions& options) {
  constexpr std::string_view op = "mean_absolute_error";
  const auto [p, t] = operands(op, prediction, target, options.weights);
  return reduce(op, abs(p - t), options.reduction, options.weights);
}

Tensor huber_loss(const Tensor& prediction, const Tensor& target, const HuberLossOptions& options) {
  constexpr std::string_view op = "huber_loss";
  if (!(options.delta > 0)) fail(op, "delta is ", options.delta, "; expected more than 0");
  const auto [p, t] = operands(op, prediction, target, options.weights);
  const Tensor error = p - t;
  // Without an absolute value, the curvature is right at an error of 0 too.
  const Tensor slope = clip(error, -options.delta, options.delta);
  return reduce(op, slope * multiply_add(slope, -0.5, error), options.reduction, options.weights);
}

Tensor hinge_loss(const Tensor& prediction, const Tensor& target, const LossOptions& options) {
  constexpr std::string_view op = "hinge_loss";
  const auto [p, t] = operands(op, prediction, target, options.weights);
  return reduce(op, relu(multiply_add(multiply_add(t, -2, 1), p, 1)), options.reduction, options.weights);
}

Tensor cosine_distance(const Tensor& prediction, const Tensor& target, const CosineDistanceOptions& options) {
  constexpr std::string_view op = "cosine_distance";
  const auto [p, t] = operands(op, prediction, target, options.weights, options.axis);
  const int axis = resolve_axis(options.axis, p.shape(), op);
  const auto direction = [&](const Tensor& x) {
    return options.normalize ? x / maximum(norm(x, axis, {.keep_dims = true}), 1e-8) : x;
  };
  const Tensor cosine = sum(direction(p) * direction(t), axis);
  return reduce(op, 1 - cosine, options.reduction, options.weights);
}

Tensor log_loss(const Tensor& probabilities, const Tensor& target, const LogLossOptions& options) {
  constexpr std::string_view op = "log_loss";
  if (!(options.epsilon >= 0)) fail(op, "epsilon is ", options.epsilon, "; expected 0 or more");
  const auto [p, t] = operands(op, probabilities, target, options.weights);
  return reduce(op, share_of(t - 1, log(1 - p + options.epsilon)) - share_of(t, log(p + options.epsilon)),
                options.reduction, options.weights);
}

Tensor sigmoid_cross_entropy(const Tensor& logits, const Tensor& target, const SmoothedLossOptions& options) {
  constexpr std::string_view op = "sigmoid_cross_entropy";
  const auto [x, given] = operands(op, logits, target, options.weights);
  const Tensor t = smoothed(op, given, options.label_smoothing, 2);
  // Neither term is negative, so nothing cancels however large the logits are.
  return reduce(op, share_of(t, softplus(-x)) + share_of(1 - t, softplus(x)), options.reduction,
                options.weights);
}

Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& target, const SmoothedLossOptions& options) {
  constexpr std::string_view op = "softmax_cross_entropy";
  const auto [x, given] = operands(op, logits, target, options.weights, -1);
  if (x.rank() == 0) fail(op, "the logits are a scalar; expected [..., classes]");
  const Tensor t = smoothed(op, given, options.label_smoothing, x.shape().back());
  return reduce(op, -sum(share_of(t, log_softmax(x)), -1), options.reduction, options.weights);
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
  constexpr std::string_view op = "cross_entropy";
  const double smoothing = checked_smoothing(op, options.label_smoothing);
  Tensor scores = without_unweighted(op, logits, options.weights, -1);
  Tensor classes = labels;
  Tensor kept;
  if (options.ignore_index) {
    classes = comparable(op, labels);
    kept = not_equal(classes, *options.ignore_index);
    classes = where(kept, classes, 0);
    // An ignored row may be all minus infinity, whose gradient would be NaN even under a weight of 0.
    if (logits.rank() > 0 && labels.shape() == logits.shape().slice(0, logits.rank() - 1))
      scores = where(expand_dims(kept, -1), scores, 0);
  }
  Tensor losses = sparse_softmax_cross_entropy(scores, classes);
  Tensor spread = smoothing > 0 ? log_softmax(scores) : Tensor();
  Tensor counts;
  if (options.class_weights.defined()) {
    if (options.class_weights.shape() != Shape{logits.shape(-1)}) {
      fail(op, "class_weights has shape ", options.class_weights.shape(), "; expected one for each of the ",
           logits.shape(-1), " classes");
    }
    const Tensor class_weights = real(op, options.class_weights, losses);
    counts = gather(class_weights, classes);
    losses = share_of(counts, losses);
    if (spread.defined()) spread = share_of(class_weights, spread);
  }
  if (spread.defined()) losses = losses * (1 - smoothing) - mean(spread, -1) * smoothing;
  if (!kept.defined()) return reduce(op, losses, options.reduction, options.weights, counts);
  check_weights(op, options.weights, losses.shape());
  return reduce(op, where(kept, losses, 0), options.reduction,
                options.weights.defined() ? where(kept, options.weights, 0) : kept, counts);
}

Tensor kl_div(const Tensor& prediction, const Tensor& target, const LossOptions& options) {
  constexpr std::string_view op = "kl_div";
  const auto [x, y] = operands(op, prediction, target, options.weights, -1);
  resolve_axis(-1, x.shape(), op);
  return reduce(op, sum(share_of(y, log(where(equal(y, 0), 1, y)) - x), -1), options.reduction,
                options.weights);
}

}  // namespace reel::nn
