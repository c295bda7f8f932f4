#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <reel/gradient_tape.hpp>
#include <reel/nn/schedule.hpp>
#include <reel/variable.hpp>

namespace reel::nn {

/// Updates variables from their gradients. Frozen variables are passed over. What it remembers belongs to
/// each variable, and follows it to another device.
class Optimizer {
 public:
  virtual ~Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  /// Calls `loss()` under a tape that watches only this optimizer's variables, takes one step, and gives the
  /// loss. Variables that the loss does not depend on are left alone; if that is all of them, it throws.
  template <class Loss>
  Tensor minimize(Loss&& loss) {
    GradientTape tape({.watch_variables = false});
    watch(tape);
    Tensor value = std::forward<Loss>(loss)();
    descend(tape, value);
    return value;
  }

  /// Takes one step. There is a gradient for each of `variables()`, or an undefined tensor to leave it alone.
  /// If one does not fit its variable, nothing changes.
  void apply(std::span<const Tensor> gradients);

  /// What it updates, in the order given, each once.
  const std::vector<Variable>& variables() const noexcept { return variables_; }
  /// The steps taken so far.
  std::int64_t steps() const noexcept { return steps_; }
  /// The learning rate of the next step.
  double learning_rate() const { return schedule_(steps_); }
  /// Replaces the schedule. Steps go on being counted.
  void set_learning_rate(Schedule schedule) { schedule_ = std::move(schedule); }

 protected:
  /// What is remembered about one variable.
  struct State {
    /// Tensors like the variable, which start as zeros.
    std::vector<Tensor> slots{};
    /// How often this variable has been updated.
    std::int64_t updates = 0;
  };

  /// `slots` is the number of tensors to keep for each variable.
  Optimizer(const std::vector<Variable>& variables, Schedule learning_rate, int slots);
  Optimizer(Optimizer&&) noexcept = default;
  Optimizer& operator=(Optimizer&&) noexcept = default;

  /// Replaces `value` and `state.slots` by those after one step. Moving them into a kernel updates them in
  /// place.
  virtual void update(Tensor& value, State& state, const Tensor& gradient, double learning_rate) const = 0;

 private:
  void watch(GradientTape& tape);
  void descend(GradientTape& tape, const Tensor& loss);

  std::vector<Variable> variables_;
  std::vector<State> states_;
  Schedule schedule_;
  int slots_;
  std::int64_t steps_ = 0;
  // Kept between steps, so that a warm one allocates nothing.
  std::vector<Source> sources_;
  std::vector<std::size_t> source_indices_;
  std::vector<Tensor> gradients_;
};

/// The settings of `Adam`, with PyTorch's defaults.
struct AdamOptions {
  Schedule learning_rate = 1e-3;
  /// How much of the gradient's running mean is kept at each step.
  double beta1 = 0.9;
  /// The same for the running mean of its square.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// This much of each weight is added to its gradient.
  double weight_decay = 0;
};

/// Adam, by Kingma and Ba, as one in-place kernel for each variable.
class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<Variable>& variables, const AdamOptions& options = {});

 private:
  void update(Tensor& value, State& state, const Tensor& gradient, double learning_rate) const override;

  AdamOptions options_;
};

}  // namespace reel::nn
