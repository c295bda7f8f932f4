#pragma once

#include <memory>
#include <utility>

#include <reel/named_tensors.hpp>
#include <reel/nn/module.hpp>

namespace reel::detail {

/// While it lives, this thread reads `values` in place of the module's variables of those names.
class REEL_API Substitution {
 public:
  Substitution(const nn::ModuleBase& module, const NamedTensors& values);
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution();

 private:
  class Reads;
  std::unique_ptr<Reads> reads_;
};

}  // namespace reel::detail

namespace reel::nn {

/// `module(arguments...)`, with `values` in the place of the parameters and buffers of those names. Gradients
/// reach the values, and those members are neither read nor written. Other threads see no change.
///
///     auto loss = [&](const NamedTensors& w) { return mean(square(nn::functional_call(model, w, x) - y)); };
///     NamedTensors gradients = grad(loss)(model.parameter_values());
template <class M, class... Arguments>
auto functional_call(const M& module, const NamedTensors& values, Arguments&&... arguments) {
  const detail::Substitution substitution(module, values);
  return module(std::forward<Arguments>(arguments)...);
}

}  // namespace reel::nn
