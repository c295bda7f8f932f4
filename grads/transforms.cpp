#include <reel/transforms.hpp>

#include <algorithm>
#include <memory>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/pool.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

#include "forward_tape.hpp"

namespace reel::detail {
namespace {

void check_tangents(std::string_view op, std::span<const Tensor> x, std::span<const Tensor> v) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (v[i].shape() != x[i].shape() || v[i].dtype() != x[i].dtype()) {
      fail(op, "tangent ", i, " is ", v[i].dtype(), " ", v[i].shape(), ", but its argument is ", x[i].dtype(),
           " ", x[i].shape());
    }
    if (v[i].device() != x[i].device())
      fail(op, "tangent ", i, " is on ", v[i].device().name(), ", but its argument is on ",
           x[i].device().name());
  }
}

/// The sum over i of `v[i]` pulled back from `targets[i]`, for each source.
std::vector<Tensor> pull_all(GradientTape& tape, std::span<const Tensor> targets, std::span<const Tensor> v,
                             std::span<const Tensor> sources) {
  std::vector<Tensor> gradients(sources.size());
  tape.backward(targets, v, std::vector<Source>(sources.begin(), sources.end()), gradients,
                Unconnected::zeros);
  return gradients;
}

std::vector<Tensor> gradients_of(const Function& f, std::span<const Tensor> x) {
  GradientTape tape({.watch_variables = false});
  std::vector<Tensor> inputs(x.begin(), x.end());
  watch_copies(tape, inputs);
  const std::vector<Tensor> y = f(inputs);
  return pull_all(tape, y, std::vector<Tensor>(y.size()), inputs);
}

}  // namespace

void watch_copies(GradientTape& tape, std::span<Tensor> tensors) {
  for (Tensor& x : tensors) x = identity(x);
  for (const Tensor& x : tensors) tape.watch(x);
}

void take_gradients(GradientTape& tape, const Tensor& target, std::span<Tensor> tensors) {
  // From the pool, so that a real-time thread can do it.
  const Scratch<Source> memory(storage::backend(tensors.empty() ? target : tensors[0]).pool(),
                               std::ssize(tensors));
  const auto destroy = [&](Source* first) { std::destroy_n(first, tensors.size()); };
  std::uninitialized_copy(tensors.begin(), tensors.end(), memory.data());
  const std::unique_ptr<Source, decltype(destroy)> sources(memory.data(), destroy);
  const Tensor ones;
  tape.backward({&target, 1}, {&ones, 1}, {sources.get(), tensors.size()}, tensors, Unconnected::zeros);
}

void check_structure(std::string_view op, std::string_view what, std::uint64_t given,
                     std::uint64_t expected) {
  if (given != expected) fail(op, what, " differ in the length of a list, or in the keys of a map");
}

Linearization::Linearization(const Function& f, std::span<const Tensor> arguments)
    : inputs_(arguments.begin(), arguments.end()) {
  watch_copies(tape_, inputs_);
  values_ = f(inputs_);
  tape_.stop_recording();
}

std::vector<Tensor> Linearization::pull(std::span<const Tensor> dys) {
  return pull_all(tape_, values_, dys, inputs_);
}

std::array<std::vector<Tensor>, 2> jvp(const Function& f, std::span<const Tensor> x,
                                       std::span<const Tensor> v) {
  check_tangents("jvp", x, v);
  std::vector<Tensor> inputs;
  inputs.reserve(x.size());
  for (const Tensor& argument : x) {
    if (!dtypes::wide_differentiable.contains(argument.dtype()))
      fail<GradientError>("jvp", "an argument is ", argument.dtype(),
                          ", which cannot have a gradient; capture it");
    inputs.push_back(identity(argument));
  }
  ForwardTape tape;
  for (std::size_t i = 0; i < inputs.size(); ++i) tape.watch(inputs[i], v[i]);
  std::vector<Tensor> values = f(inputs);
  std::vector<Tensor> tangents;
  tangents.reserve(values.size());
  for (const Tensor& y : values) {
    const Tensor tangent = tape.tangent_of(y);
    tangents.push_back(tangent.defined() ? tangent : zeros_like(y));
  }
  return {std::move(values), std::move(tangents)};
}

std::vector<Tensor> hvp(const Function& f, std::span<const Tensor> x, std::span<const Tensor> v) {
  check_tangents("hvp", x, v);
  GradientTape tape({.watch_variables = false});
  std::vector<Tensor> inputs(x.begin(), x.end());
  watch_copies(tape, inputs);
  return pull_all(tape, gradients_of(f, inputs), v, inputs);
}

std::vector<Tensor> hessian(const Function& f, std::span<const Tensor> x) {
  return jacobian([&](std::span<const Tensor> inputs) { return gradients_of(f, inputs); }, x);
}

}  // namespace reel::detail
