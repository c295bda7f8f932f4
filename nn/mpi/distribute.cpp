#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/mpi.hpp>
#include <reel/nn/training_state.hpp>
#include <reel/ops/create.hpp>

#include "communicator.hpp"
#include "exchange.hpp"

namespace reel::mpi {
namespace {

using detail::fail;
using detail::join;

/// What must be the same on all ranks, in words, by its name.
using Facts = std::map<std::string, std::string, std::less<>>;

Tensor to_tensor(const std::string& text) {
  return tensor(std::vector<std::uint8_t>(text.begin(), text.end()), {.device = cpu()});
}

std::string to_text(const Tensor& bytes) {
  const std::vector<std::uint8_t> values = bytes.to_vector<std::uint8_t>();
  return {values.begin(), values.end()};
}

/// How these facts differ from those of rank 0, or nothing.
std::string compare_with_first(Communicator& communicator, const Facts& facts) {
  NamedTensors mine;
  for (const auto& [name, text] : facts) mine[name] = to_tensor(text);
  const NamedTensors first = communicator.share(mine);
  const auto fact = [](const NamedTensors& all, const std::string& name) {
    return all.contains(name) ? to_text(all.at(name)) : "absent";
  };
  for (const NamedTensors* all : {&first, &std::as_const(mine)}) {
    for (const auto& [name, text] : *all) {
      if (fact(first, name) == fact(mine, name)) continue;
      return join({name, " is ", fact(first, name), " on rank 0, but ", fact(mine, name), " on rank ",
                   communicator.rank()});
    }
  }
  return "";
}

/// Throws the same error on all ranks unless they have the same facts.
void check_alike(Communicator& communicator, const Facts& facts) {
  constexpr std::size_t room = 400;
  std::string complaint = compare_with_first(communicator, facts);
  complaint.resize(room - 1);
  const std::string all = to_text(communicator.all_gather("distribute", to_tensor(complaint + '\0')));
  if (const std::size_t start = all.find_first_not_of('\0'); start != std::string::npos)
    fail("distribute", "the ranks differ: ", &all[start]);
}

std::string describe(const Variable& variable) {
  return join({variable.dtype(), " ", variable.shape(), variable.trainable() ? "" : " (not trainable)"});
}

Facts facts_of(const nn::ModuleBase& model, const nn::Optimizer& optimizer,
               const DistributeOptions& options) {
  // The names sort so that a difference in the model is the one that is reported.
  Facts facts{{"the size of a bucket", std::to_string(options.bucket_bytes)}};
  std::map<std::uint64_t, std::string> names;
  for (const auto& [name, variable] : model.named_variables()) {
    facts["the model's " + name] = describe(variable);
    names.emplace(variable.id(), name);
  }
  for (std::size_t i = 0; i < optimizer.variables().size(); ++i) {
    const Variable& variable = optimizer.variables()[i];
    facts[join({"the optimizer's variable ", i})] =
        names.contains(variable.id()) ? names.at(variable.id()) : describe(variable);
  }
  for (std::size_t group = 0; group < optimizer.groups(); ++group)
    facts[join({"the rate of the optimizer's group ", group})] = join({optimizer.learning_rate(group)});
  return facts;
}

std::vector<Variable> buffers_of(const nn::ModuleBase& model) {
  std::vector<std::uint64_t> seen;
  for (const Variable& parameter : model.parameters()) seen.push_back(parameter.id());
  std::vector<Variable> buffers;
  for (const auto& [name, variable] : model.named_variables()) {
    if (!dtypes::floats.contains(variable.dtype()) || std::ranges::find(seen, variable.id()) != seen.end())
      continue;
    seen.push_back(variable.id());
    buffers.push_back(variable);
  }
  return buffers;
}

}  // namespace

void ProcessGroup::distribute(nn::ModuleBase& model, nn::Optimizer& optimizer,
                              const DistributeOptions& options) const {
  if (options.bucket_bytes < 1)
    fail("distribute", "bucket_bytes is ", options.bucket_bytes, "; expected 1 or more");
  check_alike(*communicator_, facts_of(model, optimizer, options));
  detail::Distribution::attach(optimizer,
                               make_exchange(communicator_, buffers_of(model), options.bucket_bytes));
  if (size() == 1) return;
  const nn::TrainingParts parts{&model, {&optimizer}};
  nn::load_training_state(parts, communicator_->share(nn::training_state(parts)));
}

void ProcessGroup::distribute(nn::Batches& batches) const {
  const NamedTensors state = batches.state();
  const nn::BatchOptions& options = batches.options();
  check_alike(*communicator_,
              {{"the batch size", std::to_string(options.size)},
               {"the number of samples", std::to_string(state.at("samples").item<std::int64_t>())},
               {"shuffle", options.shuffle ? "on" : "off"},
               {"drop_last", options.drop_last ? "on" : "off"}});
  batches.load_state(communicator_->share(state));
  detail::Distribution::attach(batches, communicator_);
}

}  // namespace reel::mpi
