#include <reel/nn/optimizer.hpp>

#include <algorithm>
#include <set>

#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>

namespace reel::nn {

using detail::fail;

Optimizer::Optimizer(const std::vector<Variable>& variables, Schedule learning_rate, int slots)
    : schedule_(std::move(learning_rate)), slots_(slots) {
  if (variables.empty()) fail("Optimizer", "there are no variables to optimize");
  std::set<std::uint64_t> seen;
  for (const Variable& variable : variables) {
    if (seen.insert(variable.id()).second) variables_.push_back(variable);
  }
  states_.resize(variables_.size());
  schedule_(0);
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

void Optimizer::descend(GradientTape& tape, const Tensor& loss) {
  gradients_.assign(variables_.size(), {});
  const Tensor ones;
  tape.backward({&loss, 1}, {&ones, 1}, sources_, std::span(gradients_).first(sources_.size()),
                Unconnected::undefined);
  if (std::ranges::none_of(gradients_, &Tensor::defined)) {
    fail<GradientError>("minimize", "the loss depends on none of the optimizer's ", sources_.size(),
                        " trainable variables");
  }
  for (std::size_t i = sources_.size(); i-- > 0;) std::swap(gradients_[i], gradients_[source_indices_[i]]);
  apply(gradients_);
  gradients_.clear();
}

void Optimizer::apply(std::span<const Tensor> gradients) {
  if (gradients.size() != variables_.size())
    fail("apply", "there are ", gradients.size(), " gradients for ", variables_.size(), " variables");
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Variable& variable = variables_[i];
    const Tensor& gradient = gradients[i];
    if (!gradient.defined() || !variable.trainable()) continue;
    if (!dtypes::floats.contains(variable.dtype()))
      fail("apply", "variable ", i, " is ", variable.dtype(), "; expected ", dtypes::floats);
    const Device device = variable.device();
    if (gradient.shape() != variable.shape() || gradient.dtype() != variable.dtype() ||
        gradient.device() != device) {
      fail("apply", "gradient ", i, " is ", gradient.dtype(), " ", gradient.shape(), " on ",
           gradient.device().name(), ", but its variable is ", variable.dtype(), " ", variable.shape(),
           " on ", device.name());
    }
    std::vector<Tensor>& slots = states_[i].slots;
    while (std::cmp_less(slots.size(), slots_)) slots.push_back(zeros_like(gradient));
    for (Tensor& slot : slots) slot = slot.to(device);
  }

  const double rate = learning_rate();
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() || !variables_[i].trainable()) continue;
    variables_[i].update([&](Tensor& value) { update(value, states_[i], gradients[i], rate); });
    ++states_[i].updates;
  }
  ++steps_;
}

}  // namespace reel::nn
