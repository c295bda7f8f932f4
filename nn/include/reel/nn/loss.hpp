#pragma once

#include <cstdint>
#include <optional>

#include <reel/tensor.hpp>

/// Losses take the prediction first. It must have the shape of the target: broadcasting there is nearly
/// always a mistake.
namespace reel::nn {

/// How the weighted losses of a batch become the result. Where all weights are 0, both means are 0.
enum class Reduction : std::uint8_t {
  mean,                    ///< Their sum, divided by that of the weights.
  sum,                     ///< Their sum.
  none,                    ///< They stay as they are.
  sum_by_nonzero_weights,  ///< Their sum, divided by the number of those whose weight is not 0.
};

/// What every loss takes. The other options begin with the same two members.
struct LossOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// Multiplies the losses, to whose shape it must broadcast; 1 if absent.
  Tensor weights{};
};

/// Any `losses`, weighted and reduced.
REEL_API Tensor weighted_loss(const Tensor& losses, const LossOptions& options = {});

/// `(prediction - target)^2`.
REEL_API Tensor mean_squared_error(const Tensor& prediction, const Tensor& target,
                                   const LossOptions& options = {});

/// `|prediction - target|`.
REEL_API Tensor mean_absolute_error(const Tensor& prediction, const Tensor& target,
                                    const LossOptions& options = {});

/// What `huber_loss` takes.
struct HuberLossOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// As in `LossOptions`.
  Tensor weights{};
  /// The error at which the loss turns from quadratic to linear.
  double delta = 1;
};

/// With `e = |prediction - target|`: `e^2 / 2` up to `delta`, and `delta * (e - delta / 2)` beyond.
REEL_API Tensor huber_loss(const Tensor& prediction, const Tensor& target,
                           const HuberLossOptions& options = {});

/// `max(0, 1 - (2 * target - 1) * prediction)`, for targets of 0 or 1.
REEL_API Tensor hinge_loss(const Tensor& prediction, const Tensor& target, const LossOptions& options = {});

/// What `cosine_distance` takes.
struct CosineDistanceOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// As in `LossOptions`.
  Tensor weights{};
  /// The axis along which the vectors run. The losses lack it.
  int axis = -1;
  /// Whether the vectors are divided by their lengths, or by 1e-8 if that is more. If not, they must have
  /// length 1.
  bool normalize = true;
};

/// One minus the cosine of the angle between each vector of `prediction` and that of `target`.
REEL_API Tensor cosine_distance(const Tensor& prediction, const Tensor& target,
                                const CosineDistanceOptions& options = {});

/// What `log_loss` takes.
struct LogLossOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// As in `LossOptions`.
  Tensor weights{};
  /// Is added inside both logarithms.
  double epsilon = 1e-7;
};

/// `-target * log(p) - (1 - target) * log(1 - p)` for `probabilities` p. Where there are logits,
/// `sigmoid_cross_entropy` is more accurate.
REEL_API Tensor log_loss(const Tensor& probabilities, const Tensor& target,
                         const LogLossOptions& options = {});

/// What the cross-entropies with probabilities as targets take.
struct SmoothedLossOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// As in `LossOptions`.
  Tensor weights{};
  /// The share, from 0 to 1, of each target that is spread evenly over the classes.
  double label_smoothing = 0;
};

/// `log_loss` of `sigmoid(logits)`, without overflow: each element is a choice between two classes.
REEL_API Tensor sigmoid_cross_entropy(const Tensor& logits, const Tensor& target,
                                      const SmoothedLossOptions& options = {});

/// `-sum(target * log_softmax(logits))` over the classes of `logits [..., classes]`. A class whose target is
/// 0 may have a logit of minus infinity.
REEL_API Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& target,
                                      const SmoothedLossOptions& options = {});

/// What `cross_entropy` takes.
struct CrossEntropyOptions {
  /// How the losses become the result.
  Reduction reduction = Reduction::mean;
  /// For the rows.
  Tensor weights{};
  /// The share, from 0 to 1, of each label that is spread evenly over the classes.
  double label_smoothing = 0;
  /// A label whose rows have weight 0. It need not name a class.
  std::optional<std::int32_t> ignore_index{};
  /// `[classes]`: multiplies each class's term. A mean is then divided by the weights of the labels' classes.
  Tensor class_weights{};
};

/// Minus the log-probability that `logits [..., classes]` give the classes named by the integers
/// `labels [...]`.
REEL_API Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                              const CrossEntropyOptions& options = {});

/// The Kullback-Leibler divergence of each distribution along the last axis of `target` from the one whose
/// logarithms are `prediction`: the sum of `target * (log(target) - prediction)`. The losses lack that axis.
REEL_API Tensor kl_div(const Tensor& prediction, const Tensor& target, const LossOptions& options = {});

/// What `ctc_loss` takes.
struct CtcLossOptions {
  /// How the losses become the result. Unlike PyTorch's, the mean does not divide each by its target's
  /// length.
  Reduction reduction = Reduction::mean;
  /// As in `LossOptions`.
  Tensor weights{};
  /// `[batch]` integers: how many steps of each prediction count. By default all.
  Tensor input_lengths{};
  /// The same for the labels of each target.
  Tensor target_lengths{};
  /// The class that stands for no label.
  std::int32_t blank = 0;
};

/// Connectionist temporal classification: minus the logarithm of the probability of all paths through
/// `log_probabilities [batch, steps, classes]` that spell `targets [batch, labels]`, once repeats and then
/// blanks are dropped. If there are too few steps for any, the loss is infinite, and has a gradient of zeros.
REEL_API Tensor ctc_loss(const Tensor& log_probabilities, const Tensor& targets,
                         const CtcLossOptions& options = {});

}  // namespace reel::nn
