#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <reel/gradient_tape.hpp>
#include <reel/named_tensors.hpp>
#include <reel/nn/loss_scaling.hpp>
#include <reel/nn/schedule.hpp>
#include <reel/variable.hpp>

namespace reel::detail {
class GradientExchange;
struct Distribution;
}  // namespace reel::detail

namespace reel::nn {

/// One variable's part in a step. The tensors of a complex one come as `view_as_real` gives them.
struct Update {
  /// Replace it by the new value. Moving it into a kernel updates it in place.
  Tensor& value;
  /// What the rule remembers about the variable, a tensor for each `Slot`, to be replaced in the same way.
  std::span<Tensor> state;
  /// After averaging and clipping.
  const Tensor& gradient;
  /// What the schedule gives for this step.
  double learning_rate;
  /// 1 for the variable's first update.
  std::int64_t count;
};

/// A tensor that a rule keeps for each variable, of the variable's shape and dtype.
struct Slot {
  /// Its name in `Optimizer::state`: not empty, "updates", "gradient_sum" or that of another slot.
  std::string name{};
  /// What its elements start as.
  double initial = 0;
};

/// How an optimizer turns gradients into new values.
struct UpdateRule {
  /// A number, or a function of the step.
  Schedule learning_rate = 1e-3;
  /// What it keeps for each variable.
  std::vector<Slot> state{};
  /// Updates one variable.
  std::function<void(const Update&)> apply{};
};

/// What happens to gradients before a step, in this order.
struct StepOptions {
  /// How many calls of `minimize` or `apply` make one step, with the weighted mean of their gradients.
  std::int64_t accumulate = 1;
  /// See `clip_by_value`.
  std::optional<double> clip_value{};
  /// See `clip_by_global_norm`. The norm is that of all groups together.
  std::optional<double> clip_norm{};
  /// For `Precision::float16`. It is undone before the steps above, so they see gradients of their true size.
  std::optional<LossScaling> loss_scaling{};
};

/// Updates variables from their gradients. Frozen variables are passed over. What it remembers belongs to
/// each variable, and follows it to another device or dtype. The usual ones are in
/// `<reel/nn/optimizers.hpp>`.
class REEL_API Optimizer {
 public:
  /// `variables` are its first group.
  Optimizer(const std::vector<Variable>& variables, UpdateRule rule, const StepOptions& options = {});
  Optimizer(Optimizer&&) noexcept = default;
  Optimizer& operator=(Optimizer&&) noexcept = default;
  virtual ~Optimizer() = default;

  /// Adds variables that have a rule of their own, and gives their group's number. None may be in another.
  std::size_t add_group(const std::vector<Variable>& variables, UpdateRule rule);

  /// Calls `loss()` under a tape that watches only this optimizer's variables, takes one step, and gives the
  /// loss. Variables that the loss does not depend on are left alone; if that is all of them, it throws.
  /// `weight`, usually the number of samples, matters where gradients are averaged: over accumulated batches,
  /// where it is 1 by default, and over processes, where it must be given.
  template <class Loss>
  Tensor minimize(Loss&& loss, std::optional<double> weight = {}) {
    GradientTape tape({.watch_variables = false});
    watch(tape);
    Tensor value = std::forward<Loss>(loss)();
    descend(tape, value, weight);
    return value;
  }

  /// The same for gradients at hand: one for each of `variables()`, or an undefined tensor to leave it alone.
  /// If one does not fit its variable, nothing changes.
  void apply(std::span<const Tensor> gradients, std::optional<double> weight = {});

  /// The number of batches whose gradients are waiting for a step.
  std::int64_t accumulated() const noexcept { return accumulated_; }
  /// Takes that step now, if any are.
  void flush();

  /// What it updates, in the order given, each once.
  const std::vector<Variable>& variables() const noexcept { return variables_; }
  /// The steps taken so far, which is also its place in the schedules.
  std::int64_t steps() const noexcept { return steps_; }
  /// The number of groups.
  std::size_t groups() const noexcept { return groups_.size(); }
  /// A group's learning rate for the next step.
  double learning_rate(std::size_t group = 0) const;
  /// Gives a group one rate from now on. That is part of `state`, so a resumed run has it too.
  void set_learning_rate(double rate, std::size_t group = 0);
  /// Replaces a group's schedule, which no state can hold. Steps go on being counted.
  void set_learning_rate(Schedule schedule, std::size_t group = 0);
  /// With `clip_norm`, the norm of the last step's gradients before they were scaled; else undefined.
  const Tensor& gradient_norm() const noexcept { return gradient_norm_; }
  /// With `loss_scaling`, the scale of the next step; else undefined.
  Tensor loss_scale() const { return scaler_ ? scaler_->scale : Tensor(); }

  /// All that it has counted and remembered. `names` has one for each of `variables()`; by default they are
  /// numbered.
  NamedTensors state(std::span<const std::string> names = {}) const;
  /// Takes up what `state` gave. If that does not fit, it throws, and nothing has changed.
  void load_state(const NamedTensors& state, std::span<const std::string> names = {});

 private:
  friend struct detail::Distribution;

  struct Group {
    UpdateRule rule;
    std::optional<double> fixed_rate{};  // It overrides the rule's.
    double rate = 0;                     // Of the step that is under way.
  };

  /// What is remembered about one variable.
  struct Memory {
    std::size_t group = 0;
    std::int64_t updates = 0;
    std::vector<Tensor> state{};
    Tensor sum{};  // Of the accumulated gradients, each times its weight.
  };

  void watch(GradientTape& tape);
  void descend(GradientTape& tape, const Tensor& loss, std::optional<double> weight);
  void backward(GradientTape& tape, const Tensor& loss, const GradientListener& listener);
  void check_group(const char* op, std::size_t group) const;
  double checked_weight(const char* op, std::optional<double> weight) const;
  bool completes_step() const noexcept { return accumulated_ + 1 >= options_.accumulate; }
  Tensor sum_with(std::size_t i, Tensor gradient, double weight) const;
  Tensor mean_with(std::size_t i, Tensor gradient, double weight) const;
  void check_gradients();
  void accumulate(double weight);
  void average_and_step(double weight);
  void step();
  void update(std::size_t i, const Tensor& allowed);

  StepOptions options_;
  std::vector<Group> groups_;
  std::vector<Variable> variables_;
  std::vector<Memory> memories_;
  std::int64_t steps_ = 0;
  std::int64_t accumulated_ = 0;
  double accumulated_weight_ = 0;
  Tensor gradient_norm_;
  std::optional<detail::LossScaler> scaler_;
  std::shared_ptr<detail::GradientExchange> exchange_;
  // Kept between steps, so that a warm one allocates nothing.
  std::vector<Source> sources_;
  std::vector<std::size_t> source_indices_;
  std::vector<Tensor> gradients_;
};

}  // namespace reel::nn
