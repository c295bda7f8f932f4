#pragma once

#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include <reel/nn/optimizer.hpp>

/// The usual optimizers, with the formulas and defaults of PyTorch. A step is one in-place kernel for each
/// variable. Except in AdamW, `weight_decay` times each weight is added to its gradient.
namespace reel::nn {

/// The settings of `Sgd`.
struct SgdOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-3;
  /// How much of the last step's direction is kept.
  double momentum = 0;
  /// The share of each gradient, after the first, that is left out of the direction.
  double dampening = 0;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
  /// Whether it looks ahead along the momentum. That needs momentum, and no dampening.
  bool nesterov = false;
};

/// The settings of `Adagrad`.
struct AdagradOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-2;
  /// A variable's learning rate is divided by 1 plus this times its updates so far.
  double learning_rate_decay = 0;
  /// What the sums of squared gradients start at.
  double initial_accumulator = 0;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-10;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
};

/// The settings of `Adadelta`.
struct AdadeltaOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1.0;
  /// How much of the running means of squared gradients and steps is kept.
  double rho = 0.9;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-6;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
};

/// The settings of `RmsProp`.
struct RmsPropOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-2;
  /// How much of the running mean of the squared gradient is kept.
  double alpha = 0.99;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-8;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
  /// How much of the last step's direction is kept.
  double momentum = 0;
  /// Whether it divides by the gradient's standard deviation, rather than by its root mean square.
  bool centered = false;
};

/// The settings of `Adam`.
struct AdamOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-3;
  /// How much of the gradient's running mean is kept at each step.
  double beta1 = 0.9;
  /// The same for the running mean of its square.
  double beta2 = 0.999;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-8;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
  /// Whether it divides by the greatest that the second mean has been.
  bool amsgrad = false;
};

/// The settings of `AdamW`. See `AdamOptions`.
struct AdamWOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-3;
  /// How much of the gradient's running mean is kept at each step.
  double beta1 = 0.9;
  /// The same for the running mean of its square.
  double beta2 = 0.999;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-8;
  /// Each step shrinks the weights by this share, times the learning rate.
  double weight_decay = 1e-2;
  /// Whether it divides by the greatest that the second mean has been.
  bool amsgrad = false;
};

/// The settings of `Adamax`.
struct AdamaxOptions {
  /// A number, or a function of the step.
  Schedule learning_rate = 2e-3;
  /// How much of the gradient's running mean is kept at each step.
  double beta1 = 0.9;
  /// The same for its greatest magnitude.
  double beta2 = 0.999;
  /// Keeps the divisor from being 0.
  double epsilon = 1e-8;
  /// This times each weight is added to its gradient.
  double weight_decay = 0;
};

/// The rule of `Sgd` with these settings. With it one optimizer can have groups of different kinds.
REEL_API UpdateRule update_rule(const SgdOptions& options);
/// The same for `Adagrad`.
REEL_API UpdateRule update_rule(const AdagradOptions& options);
/// The same for `Adadelta`.
REEL_API UpdateRule update_rule(const AdadeltaOptions& options);
/// The same for `RmsProp`.
REEL_API UpdateRule update_rule(const RmsPropOptions& options);
/// The same for `Adam`.
REEL_API UpdateRule update_rule(const AdamOptions& options);
/// The same for `AdamW`.
REEL_API UpdateRule update_rule(const AdamWOptions& options);
/// The same for `Adamax`.
REEL_API UpdateRule update_rule(const AdamaxOptions& options);

/// An optimizer whose groups all follow `update_rule(Options)`.
template <class Options>
class OptimizerOf : public Optimizer {
 public:
  /// `variables` are its first group.
  explicit OptimizerOf(const std::vector<Variable>& variables, const Options& options = {},
                       const StepOptions& step = {})
      : Optimizer(variables, update_rule(options), step) {}

  /// Adds variables that have settings of their own, and gives their group's number.
  std::size_t add_group(const std::vector<Variable>& variables, const Options& options) {
    return Optimizer::add_group(variables, update_rule(options));
  }
  /// The same with a rule of any kind. It is a template so that a list in braces always means `Options`.
  template <std::same_as<UpdateRule> Rule>
  std::size_t add_group(const std::vector<Variable>& variables, Rule rule) {
    return Optimizer::add_group(variables, std::move(rule));
  }
};

/// Stochastic gradient descent: plain, with momentum, or with Nesterov's.
using Sgd = OptimizerOf<SgdOptions>;
/// Adagrad, by Duchi, Hazan and Singer.
using Adagrad = OptimizerOf<AdagradOptions>;
/// Adadelta, by Zeiler.
using Adadelta = OptimizerOf<AdadeltaOptions>;
/// RMSProp, by Tieleman and Hinton.
using RmsProp = OptimizerOf<RmsPropOptions>;
/// Adam, by Kingma and Ba.
using Adam = OptimizerOf<AdamOptions>;
/// Adam with the decoupled weight decay of Loshchilov and Hutter.
using AdamW = OptimizerOf<AdamWOptions>;
/// Adam with the maximum norm.
using Adamax = OptimizerOf<AdamaxOptions>;

}  // namespace reel::nn
