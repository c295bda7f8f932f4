#include <cmath>
#include <set>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>

#include "state_reader.hpp"

namespace reel::nn {
namespace {

using detail::fail;

/// What the entries of each variable start with.
std::vector<std::string> prefixes(const char* op, std::span<const std::string> names, std::size_t count) {
  if (!names.empty() && std::set<std::string_view>(names.begin(), names.end()).size() != count)
    fail(op, "expected a name of its own for each of the ", count, " variables");
  std::vector<std::string> result;
  result.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    result.push_back((names.empty() ? std::to_string(i) : names[i]) + "/");
  return result;
}

std::string rate_name(std::size_t group) { return "learning_rate." + std::to_string(group); }

}  // namespace

NamedTensors Optimizer::state(std::span<const std::string> names) const {
  if (exchange_ != nullptr && accumulated_ > 0)
    fail("state", "each rank has accumulated gradients of its own; take the step first, or flush()");
  NamedTensors state{{"steps", entry(steps_)},
                     {"accumulated", entry(accumulated_)},
                     {"accumulated_weight", entry(accumulated_weight_)}};
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (const std::optional<double>& rate = groups_[i].fixed_rate) state[rate_name(i)] = entry(*rate);
  }
  if (scaler_) {
    state["loss_scale"] = scaler_->scale;
    state["loss_scale_streak"] = scaler_->streak;
  }
  const std::vector<std::string> prefix = prefixes("state", names, variables_.size());
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const Memory& memory = memories_[i];
    state[prefix[i] + "updates"] = entry(memory.updates);
    for (std::size_t k = 0; memory.updates > 0 && k < memory.state.size(); ++k)
      state[prefix[i] + groups_[memory.group].rule.state[k].name] = memory.state[k];
    if (memory.sum.defined()) state[prefix[i] + "gradient_sum"] = memory.sum;
  }
  return state;
}

void Optimizer::load_state(const NamedTensors& state, std::span<const std::string> names) {
  const NoGrad no_grad;
  StateReader reader("the optimizer", state);
  const std::vector<std::string> prefix = prefixes("load_state", names, variables_.size());
  std::vector<Memory> memories;
  memories.reserve(variables_.size());
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const Variable& variable = variables_[i];
    // By way of a Variable, which copies what is borrowed.
    const auto like_variable = [&](const std::string& name) {
      const Tensor& stored = reader.tensor(prefix[i] + name, variable.shape());
      return Variable(cast(stored, variable.dtype()).to(variable.device())).value();
    };
    Memory memory{memories_[i].group, reader.count(prefix[i] + "updates")};
    for (const Slot& slot : groups_[memory.group].rule.state) {
      if (memory.updates > 0) memory.state.push_back(like_variable(slot.name));
    }
    if (reader.has(prefix[i] + "gradient_sum")) memory.sum = like_variable("gradient_sum");
    memories.push_back(std::move(memory));
  }
  const std::int64_t steps = reader.count("steps");
  const std::int64_t accumulated = reader.count("accumulated");
  const auto amount = [&](const std::string& name) {
    const double value = reader.number(name);
    if (!(value >= 0) || std::isinf(value)) reader.refuse(detail::join({name, " is ", value}));
    return value;
  };
  const double weight = amount("accumulated_weight");
  std::vector<std::optional<double>> rates(groups_.size());
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (reader.has(rate_name(i))) rates[i] = amount(rate_name(i));
  }
  std::optional<detail::LossScaler> scaler;
  if (scaler_) {
    // A run that began without loss scaling starts from the first scale.
    nn::LossScaling resumed = scaler_->options;
    const bool has_scale = reader.has("loss_scale");
    if (has_scale) resumed.initial = amount("loss_scale");
    scaler.emplace(resumed).options = scaler_->options;
    if (has_scale) scaler->streak = scaler->streak + amount("loss_scale_streak");
  }
  reader.finish();

  for (std::size_t i = 0; i < rates.size(); ++i) groups_[i].fixed_rate = rates[i];
  memories_ = std::move(memories);
  scaler_ = std::move(scaler);
  steps_ = steps;
  accumulated_ = accumulated;
  accumulated_weight_ = weight;
}

}  // namespace reel::nn
