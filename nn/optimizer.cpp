#include <reel/nn/optimizer.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include <reel/backend.hpp>
#include <reel/detail/distribution.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/nn/clipping.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>

#include "real_parts.hpp"

namespace reel {

void detail::Distribution::attach(nn::Optimizer& optimizer, std::shared_ptr<GradientExchange> exchange) {
  optimizer.exchange_ = std::move(exchange);
}

detail::Peers* detail::Distribution::peers(const nn::Optimizer& optimizer) noexcept {
  return optimizer.exchange_ != nullptr ? &optimizer.exchange_->peers() : nullptr;
}

namespace nn {

using detail::fail;

namespace {

void refuse_tracing(std::string_view op) {
  if (const std::string_view transform = detail::Observer::tracing(); !transform.empty()) {
    detail::fail(transform, "the function calls an optimizer's `", op,
                 "`, whose learning rate and count of steps a trace would freeze; call it outside");
  }
}

/// Drops a call's gradients however it ends: after a failure, their memory may be what the host needs.
class GradientsScope {
 public:
  explicit GradientsScope(std::vector<Tensor>& gradients) noexcept : gradients_(gradients) {}
  GradientsScope(const GradientsScope&) = delete;
  GradientsScope& operator=(const GradientsScope&) = delete;
  ~GradientsScope() { gradients_.clear(); }

 private:
  std::vector<Tensor>& gradients_;
};

}  // namespace

Optimizer::Optimizer(const std::vector<Variable>& variables, UpdateRule rule, const StepOptions& options)
    : options_(options) {
  if (options.accumulate < 1) fail("Optimizer", "accumulate is ", options.accumulate, "; expected 1 or more");
  for (const auto& [name, limit] :
       {std::pair("clip_value", options.clip_value), std::pair("clip_norm", options.clip_norm)}) {
    if (limit && !(*limit > 0)) fail("Optimizer", name, " is ", *limit, "; expected more than 0");
  }
  if (options.loss_scaling) scaler_.emplace(*options.loss_scaling);
  add_group(variables, std::move(rule));
}

std::size_t Optimizer::add_group(const std::vector<Variable>& variables, UpdateRule rule) {
  if (variables.empty()) fail("Optimizer", "there are no variables to optimize");
  if (!rule.apply) fail("Optimizer", "the rule has no function");
  std::set<std::string_view> taken{"", "updates", "gradient_sum"};
  for (const Slot& slot : rule.state) {
    if (!taken.insert(slot.name).second)
      fail("Optimizer", "a slot cannot be called '", slot.name,
           "': that name is empty, reserved or used twice");
  }
  rule.learning_rate(steps_);
  std::set<std::uint64_t> fresh;
  for (const Variable& variable : variables) fresh.insert(variable.id());
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (!fresh.contains(variables_[i].id())) continue;
    fail("add_group", "a variable of shape ", variables_[i].shape(), " is in group ", memories_[i].group,
         " already");
  }
  variables_.reserve(variables_.size() + fresh.size());
  memories_.reserve(memories_.size() + fresh.size());
  groups_.push_back({std::move(rule)});  // The last thing that can fail.
  for (const Variable& variable : variables) {
    if (fresh.erase(variable.id()) == 0) continue;
    variables_.push_back(variable);
    memories_.push_back({.group = groups_.size() - 1});
  }
  return groups_.size() - 1;
}

void Optimizer::check_group(const char* op, std::size_t group) const {
  if (group >= groups_.size())
    fail(op, "there is no group ", group, " among the optimizer's ", groups_.size());
}

double Optimizer::learning_rate(std::size_t group) const {
  check_group("learning_rate", group);
  const std::optional<double>& fixed = groups_[group].fixed_rate;
  return fixed ? *fixed : groups_[group].rule.learning_rate(steps_);
}

void Optimizer::set_learning_rate(double rate, std::size_t group) {
  check_group("set_learning_rate", group);
  groups_[group].fixed_rate = Schedule(rate)(steps_);
}

void Optimizer::set_learning_rate(Schedule schedule, std::size_t group) {
  check_group("set_learning_rate", group);
  schedule(steps_);
  groups_[group].rule.learning_rate = std::move(schedule);
  groups_[group].fixed_rate.reset();
}

double Optimizer::checked_weight(const char* op, std::optional<double> weight) const {
  refuse_tracing(op);
  if (!weight && exchange_ != nullptr)
    fail(op, "a distributed optimizer needs the weight of this rank's batch; pass batches.weight()");
  const double value = weight.value_or(1);
  if (!(value >= 0) || std::isinf(value)) fail(op, "the weight is ", value, "; expected 0 or more");
  return value;
}

void Optimizer::watch(GradientTape& tape) {
  sources_.clear();
  source_indices_.clear();
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (!variables_[i].trainable()) continue;
    tape.watch(sources_.emplace_back(variables_[i]));
    source_indices_.push_back(i);
  }
}

void Optimizer::backward(GradientTape& tape, const Tensor& loss, const GradientListener& listener) {
  const Tensor dy = scaler_ ? scaler_->seed_for(loss) : Tensor();
  tape.backward({&loss, 1}, {&dy, 1}, sources_, std::span(gradients_).first(sources_.size()),
                Unconnected::undefined, listener);
  if (std::ranges::none_of(gradients_, &Tensor::defined)) {
    fail<GradientError>("minimize", "the loss depends on none of the optimizer's ", sources_.size(),
                        " trainable variables");
  }
  for (std::size_t i = sources_.size(); i-- > 0;) std::swap(gradients_[i], gradients_[source_indices_[i]]);
  check_gradients();
}

void Optimizer::descend(GradientTape& tape, const Tensor& loss, std::optional<double> weight) {
  const double checked = checked_weight("minimize", weight);
  const GradientsScope scope(gradients_);
  gradients_.assign(variables_.size(), {});
  const auto unscaled = [&](Tensor gradient) {
    return scaler_ ? scaler_->unscaled(std::move(gradient)) : gradient;
  };
  if (exchange_ == nullptr || !completes_step()) {
    backward(tape, loss, {});
    for (Tensor& gradient : gradients_) gradient = unscaled(std::move(gradient));
    return completes_step() ? average_and_step(checked) : accumulate(checked);
  }
  // Each gradient sets off for the other ranks while the pass goes on.
  const auto produce = [&](const GradientListener& offer) {
    backward(tape, loss, [&](std::size_t source, const Tensor& gradient) {
      offer(source_indices_[source], mean_with(source_indices_[source], unscaled(gradient), checked));
    });
  };
  exchange_->average(variables_, accumulated_weight_ + checked, produce, gradients_);
  step();
}

void Optimizer::apply(std::span<const Tensor> gradients, std::optional<double> weight) {
  if (gradients.size() != variables_.size())
    fail("apply", "there are ", gradients.size(), " gradients for ", variables_.size(), " variables");
  const double checked = checked_weight("apply", weight);
  const GradientsScope scope(gradients_);
  gradients_.assign(gradients.begin(), gradients.end());
  check_gradients();
  completes_step() ? average_and_step(checked) : accumulate(checked);
}

void Optimizer::flush() {
  refuse_tracing("flush");
  if (accumulated_ == 0) return;
  const GradientsScope scope(gradients_);
  gradients_.assign(variables_.size(), {});
  average_and_step(0);
}

void Optimizer::check_gradients() {
  for (std::size_t i = 0; i < gradients_.size(); ++i) {
    const Variable& variable = variables_[i];
    Tensor& gradient = gradients_[i];
    if (!variable.trainable()) gradient = {};
    if (!gradient.defined()) continue;
    if (dtypes::halves.contains(variable.dtype()))
      fail("apply", "variable ", i, " is ", variable.dtype(),
           ", which is only for storage; freeze it, or convert it to float32");
    const Device device = variable.device();
    if (gradient.shape() != variable.shape() || gradient.dtype() != variable.dtype() ||
        gradient.device() != device) {
      fail("apply", "gradient ", i, " is ", gradient.dtype(), " ", gradient.shape(), " on ",
           gradient.device().name(), ", but its variable is ", variable.dtype(), " ", variable.shape(),
           " on ", device.name());
    }
  }
}

Tensor Optimizer::sum_with(std::size_t i, Tensor gradient, double weight) const {
  const NoGrad no_grad;
  Tensor sum = memories_[i].sum.defined()
                   ? cast(memories_[i].sum.to(variables_[i].device()), variables_[i].dtype())
                   : Tensor();
  if (!gradient.defined() || weight == 0) return sum;
  return sum.defined() ? multiply_add(std::move(gradient), weight, std::move(sum))
                       : std::move(gradient) * weight;
}

Tensor Optimizer::mean_with(std::size_t i, Tensor gradient, double weight) const {
  if (accumulated_ == 0) return gradient;
  const NoGrad no_grad;
  Tensor sum = variables_[i].trainable() ? sum_with(i, std::move(gradient), weight) : Tensor();
  return sum.defined() ? std::move(sum) / (accumulated_weight_ + weight) : Tensor();
}

void Optimizer::accumulate(double weight) {
  // Whatever can fail does so before the first sum is replaced.
  for (std::size_t i = 0; i < gradients_.size(); ++i)
    gradients_[i] = sum_with(i, std::move(gradients_[i]), weight);
  for (std::size_t i = 0; i < gradients_.size(); ++i) memories_[i].sum = std::move(gradients_[i]);
  ++accumulated_;
  accumulated_weight_ += weight;
}

void Optimizer::average_and_step(double weight) {
  for (std::size_t i = 0; accumulated_ > 0 && i < gradients_.size(); ++i)
    gradients_[i] = mean_with(i, std::move(gradients_[i]), weight);
  if (exchange_ != nullptr) {
    const auto produce = [&](const GradientListener& offer) {
      for (std::size_t i = gradients_.size(); i-- > 0;) offer(i, gradients_[i]);
    };
    exchange_->average(variables_, accumulated_weight_ + weight, produce, gradients_);
  }
  step();
}

void Optimizer::step() {
  const NoGrad no_grad;
  for (std::size_t i = 0; i < groups_.size(); ++i) groups_[i].rate = learning_rate(i);
  const Tensor finite = scaler_ ? scaler_->judge(gradients_) : Tensor();
  if (options_.clip_value) clip_by_value(gradients_, *options_.clip_value);
  if (options_.clip_norm) gradient_norm_ = clip_by_global_norm(gradients_, *options_.clip_norm);
  for (std::size_t i = 0; i < gradients_.size(); ++i) {
    const Tensor& gradient = gradients_[i];
    if (!gradient.defined()) continue;
    std::vector<Tensor>& slots = memories_[i].state;
    const std::vector<Slot>& wanted = groups_[memories_[i].group].rule.state;
    while (slots.size() < wanted.size())
      slots.push_back(
          from_parts(full_like(parts_of(gradient), wanted[slots.size()].initial), gradient.dtype()));
    for (Tensor& slot : slots) {
      if (&storage::backend(slot) != &storage::backend(gradient)) slot = slot.to(gradient.device());
      if (slot.dtype() != gradient.dtype()) slot = cast(slot, gradient.dtype());
    }
  }

  // From the first update on, the accumulated batches are spent, even if a later update fails.
  for (Memory& memory : memories_) memory.sum = {};
  accumulated_ = 0;
  accumulated_weight_ = 0;
  for (std::size_t i = 0; i < gradients_.size(); ++i) {
    if (gradients_[i].defined()) update(i, finite);
  }
  ++steps_;
}

/// If `allowed` is defined, the variable and its state change only where that holds.
void Optimizer::update(std::size_t i, const Tensor& allowed) {
  Memory& memory = memories_[i];
  const Group& group = groups_[memory.group];
  const auto apply_rule = [&](Tensor& value) {
    const DType dtype = value.dtype();
    if (!dtypes::complexes.contains(dtype))
      return group.rule.apply({value, memory.state, gradients_[i], group.rate, memory.updates + 1});
    Tensor parts = parts_of(value);
    const detail::ShortList<Tensor> state(storage::backend(value).pool(), memory.state.size());
    std::ranges::transform(memory.state, state.begin(), parts_of);
    group.rule.apply({parts, state, parts_of(gradients_[i]), group.rate, memory.updates + 1});
    value = from_parts(parts, dtype);
    std::ranges::transform(state, memory.state.begin(),
                           [&](const Tensor& slot) { return from_parts(slot, dtype); });
  };
  const auto apply_if_allowed = [&](Tensor& value) {
    const Tensor condition = allowed.to(value.device());
    const Tensor old_value = value;
    const detail::ShortList<Tensor> old_state(storage::backend(value).pool(), memory.state.size());
    std::ranges::copy(memory.state, old_state.begin());
    apply_rule(value);
    value = where(condition, std::move(value), old_value);
    for (std::size_t k = 0; k < old_state.size(); ++k)
      memory.state[k] = where(condition, std::move(memory.state[k]), old_state[k]);
  };
  try {
    variables_[i].update(
        [&](Tensor& value) { allowed.defined() ? apply_if_allowed(value) : apply_rule(value); });
  } catch (...) {
    // State that the rule had moved into an op is gone, and starts anew.
    if (!std::ranges::all_of(memory.state, &Tensor::defined)) memory = {.group = memory.group};
    throw;
  }
  ++memory.updates;
}

}  // namespace nn
}  // namespace reel
