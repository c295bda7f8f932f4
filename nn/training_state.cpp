#include <reel/nn/training_state.hpp>

#include <map>
#include <string>
#include <utility>

#include <reel/detail/distribution.hpp>
#include <reel/detail/message.hpp>
#include <reel/nn/batches.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/ops/cast.hpp>

#include "state_reader.hpp"

namespace reel {

detail::Peers* detail::Distribution::peers(const nn::TrainingParts& parts) noexcept {
  for (const nn::Optimizer* optimizer : parts.optimizers) {
    if (optimizer != nullptr && peers(*optimizer) != nullptr) return peers(*optimizer);
  }
  return parts.batches != nullptr ? peers(*parts.batches) : nullptr;
}

namespace nn {
namespace {

using detail::join;

/// What a rank's seed differs by from that of rank 0, so that each has its own dropout masks.
std::uint64_t seed_offset(const TrainingParts& parts) {
  const detail::Peers* peers = detail::Distribution::peers(parts);
  return peers != nullptr ? static_cast<std::uint64_t>(peers->rank()) * 0x9E3779B97F4A7C15U : 0;
}

std::string optimizer_prefix(std::size_t i) { return join({"optimizer/", i, "/"}); }

/// The names of the optimizers' variables: the model's, or "#0", "#1", ... for those outside it.
struct Names {
  explicit Names(const TrainingParts& parts) {
    std::map<std::uint64_t, std::string> by_id;
    if (parts.model != nullptr) {
      for (const auto& [name, variable] : parts.model->named_variables()) by_id.emplace(variable.id(), name);
    }
    for (const Optimizer* optimizer : parts.optimizers) {
      if (optimizer == nullptr) detail::fail("training_state", "an optimizer is null");
      std::vector<std::string>& names = of_optimizer.emplace_back();
      for (const Variable& variable : optimizer->variables()) {
        const auto [found, is_new] = by_id.emplace(variable.id(), join({"#", outside.size()}));
        if (is_new) outside.emplace_back(found->second, variable);
        names.push_back(found->second);
      }
    }
  }

  std::vector<std::vector<std::string>> of_optimizer;
  std::vector<std::pair<std::string, Variable>> outside;
};

/// Loads all that can be put back by loading again.
void load_weights_and_optimizers(const TrainingParts& parts, const NamedTensors& state) {
  const Names names(parts);
  if (parts.model != nullptr) parts.model->load_state(entries_under(state, "model/"));
  for (std::size_t i = 0; i < parts.optimizers.size(); ++i)
    parts.optimizers[i]->load_state(entries_under(state, optimizer_prefix(i)), names.of_optimizer[i]);
  StateReader reader("the optimizers' variables", state);
  for (const auto& [name, variable] : names.outside) {
    const Tensor& value = reader.tensor("variable/" + name, variable.shape());
    variable.assign(cast(value, variable.dtype()).to(variable.device()));
  }
}

}  // namespace

NamedTensors training_state(const TrainingParts& parts) {
  const NoGrad no_grad;
  const Names names(parts);
  NamedTensors state{{"generator/seed", entry(default_generator().seed() - seed_offset(parts))},
                     {"generator/draws", entry(default_generator().draws())}};
  if (parts.model != nullptr) add_under(state, "model/", parts.model->state());
  for (std::size_t i = 0; i < parts.optimizers.size(); ++i)
    add_under(state, optimizer_prefix(i), parts.optimizers[i]->state(names.of_optimizer[i]));
  for (const auto& [name, variable] : names.outside) state["variable/" + name] = variable.value();
  if (parts.batches != nullptr) add_under(state, "batches/", parts.batches->state());
  if (parts.extra != nullptr) add_under(state, "extra/", *parts.extra);
  return state;
}

void load_training_state(const TrainingParts& parts, const NamedTensors& state) {
  const NoGrad no_grad;
  StateReader reader("the generator", state);
  const std::uint64_t seed = reader.bits("generator/seed");
  const Generator generator(seed + seed_offset(parts), reader.bits("generator/draws"));
  NamedTensors extra = entries_under(state, "extra/");
  const NamedTensors before = training_state({parts.model, parts.optimizers});
  try {
    load_weights_and_optimizers(parts, state);
    if (parts.batches != nullptr) parts.batches->load_state(entries_under(state, "batches/"));
  } catch (...) {
    load_weights_and_optimizers(parts, before);
    throw;
  }
  if (parts.extra != nullptr) *parts.extra = std::move(extra);
  default_generator() = generator;
}

}  // namespace nn
}  // namespace reel
