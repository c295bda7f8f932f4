#include <reel/gradient_tape.hpp>

#include <map>
#include <optional>
#include <string>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/ops/create.hpp>

#include "configs.hpp"
#include "replay.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::no_slot;

std::string describe(const Source& source) {
  const TensorSpec spec = source.spec();
  if (!source.variable().defined())
    return detail::join({"the ", spec.dtype, " tensor of shape ", spec.shape});
  const std::string& name = source.variable().name();
  return detail::join(
      {"the ", spec.dtype, " variable ", name.empty() ? "" : "'" + name + "' ", "of shape ", spec.shape});
}

void check_dy(const Tensor& target, const Tensor& dy) {
  if (!dtypes::wide_differentiable.contains(target.dtype())) {
    fail<GradientError>("gradient", "the target is ", target.dtype(),
                        "; only floating-point and complex values have gradients");
  }
  if (dy.defined() && (dy.shape() != target.shape() || dy.dtype() != target.dtype() ||
                       &storage::backend(dy) != &storage::backend(target))) {
    fail("gradient", "dy is ", dy.dtype(), " ", dy.shape(), " on ", dy.device().name(),
         ", but the target is ", target.dtype(), " ", target.shape(), " on ", target.device().name());
  }
}

/// A trainable variable counts as watched even if it was never read.
void check_watched(const detail::Tape& tape, const Source& source) {
  const Variable& variable = source.variable();
  if (tape.find(source.id()) != no_slot ||
      (variable.defined() && variable.trainable() && tape.watches_variables()))
    return;
  fail<GradientError>("gradient", describe(source), " is not watched; call watch() on it before it is used");
}

/// The gradient of a source that none reached.
Tensor missing_gradient(const Source& source, bool connected, Unconnected unconnected) {
  if (!connected && unconnected == Unconnected::undefined) return {};
  if (!connected && unconnected == Unconnected::error) {
    fail<GradientError>("gradient", "the target does not depend on ", describe(source),
                        " through any op recorded on this tape; pass Unconnected::zeros if that is intended");
  }
  const TensorSpec spec = source.spec();
  return zeros(spec.shape, {spec.dtype, source.device()});
}

}  // namespace

TensorSpec Source::spec() const {
  return variable_.defined() ? TensorSpec{variable_.shape(), variable_.dtype()}
                             : TensorSpec{tensor_.shape(), tensor_.dtype()};
}

GradientTape::GradientTape(const TapeOptions& options) : tape_(options.watch_variables, options.persistent) {
  detail::register_grad_configs();
}

void GradientTape::check_usable(std::string_view op) const {
  if (!tape_.on_this_thread()) fail<GradientError>(op, "the tape belongs to another thread");
  if (used_up_)
    fail<GradientError>(op, "the tape has given its gradients already; make it persistent to use it again");
}

void GradientTape::watch(const Source& source) {
  check_usable("watch");
  if (!dtypes::wide_differentiable.contains(source.spec().dtype)) {
    fail<GradientError>("watch", describe(source),
                        " cannot have a gradient; cast it to a floating-point dtype");
  }
  tape_.watch(source.id(), source.device().backend());
}

void GradientTape::stop_recording() {
  check_usable("stop_recording");
  tape_.stop();
}

Tensor GradientTape::gradient(const Tensor& target, const Source& source, const GradientOptions& options) {
  Tensor result;
  backward({&target, 1}, {&options.dy, 1}, {&source, 1}, {&result, 1}, options.unconnected);
  return result;
}

std::vector<Tensor> GradientTape::gradients(const Tensor& target, std::initializer_list<Source> sources,
                                            const GradientOptions& options) {
  return gradients<std::initializer_list<Source>>(target, sources, options);
}

void GradientTape::backward(std::span<const Tensor> targets, std::span<const Tensor> dys,
                            std::span<const Source> sources, std::span<Tensor> gradients,
                            Unconnected unconnected, const GradientListener& listener) {
  check_usable("gradient");
  if (dys.size() != targets.size() || gradients.size() != sources.size()) {
    fail("gradient", "there are ", dys.size(), " dys for ", targets.size(), " targets, and room for ",
         gradients.size(), " gradients for ", sources.size(), " sources");
  }
  for (std::size_t i = 0; i < targets.size(); ++i) check_dy(targets[i], dys[i]);
  for (const Source& source : sources) check_watched(tape_, source);

  used_up_ = !tape_.persistent();
  if (used_up_) tape_.stop();
  std::optional<detail::Replay> replay;
  if (tape_.pool() != nullptr) {
    replay.emplace(tape_, used_up_);
    for (const Source& source : sources) {
      if (const int slot = tape_.find(source.id()); slot != no_slot) replay->add_source(slot);
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (const int slot = tape_.find(targets[i].id()); slot != no_slot)
        replay->seed(slot, dys[i].defined() ? dys[i] : ones_like(targets[i]));
    }
  }
  const auto finish = [&](std::size_t i) {
    const int slot = tape_.find(sources[i].id());
    const bool connected = replay.has_value() && slot != no_slot && replay->connected(slot);
    gradients[i] = connected ? replay->gradient(slot) : Tensor();
    if (!gradients[i].defined()) gradients[i] = missing_gradient(sources[i], connected, unconnected);
    if (listener) listener(i, gradients[i]);
  };
  if (listener && replay.has_value()) {
    std::multimap<int, std::size_t> by_slot;
    for (std::size_t i = 0; i < sources.size(); ++i) by_slot.emplace(tape_.find(sources[i].id()), i);
    const auto finish_slot = [&](int slot) {
      for (auto [it, end] = by_slot.equal_range(slot); it != end; ++it) finish(it->second);
    };
    finish_slot(no_slot);
    replay->run(finish_slot);
  } else {
    if (replay.has_value()) replay->run();
    for (std::size_t i = 0; i < sources.size(); ++i) finish(i);
  }
  if (used_up_) tape_.clear();
}

}  // namespace reel
