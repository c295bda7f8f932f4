#include <cmath>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/kernels/optimizer.hpp>
#include <reel/nn/optimizer.hpp>

namespace reel::nn {

Adam::Adam(const std::vector<Variable>& variables, const AdamOptions& options)
    : Optimizer(variables, options.learning_rate, 2), options_(options) {
  if (!(options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1)) {
    detail::fail("Adam", "beta1 is ", options.beta1, " and beta2 is ", options.beta2,
                 "; expected each from 0 to below 1");
  }
  if (!(options.epsilon >= 0 && options.weight_decay >= 0)) {
    detail::fail("Adam", "epsilon is ", options.epsilon, " and weight_decay is ", options.weight_decay,
                 "; expected each 0 or more");
  }
}

void Adam::update(Tensor& value, State& state, const Tensor& gradient, double learning_rate) const {
  const auto step = static_cast<double>(state.updates + 1);
  const kernels::AdamStep kernel{.step_size = learning_rate / (1 - std::pow(options_.beta1, step)),
                                 .beta1 = options_.beta1,
                                 .beta2 = options_.beta2,
                                 .v_scale = 1 / std::sqrt(1 - std::pow(options_.beta2, step)),
                                 .epsilon = options_.epsilon,
                                 .l2 = options_.weight_decay};
  auto results =
      run(kernel, std::move(value), std::move(state.slots[0]), std::move(state.slots[1]), gradient);
  value = std::move(results[0]);
  state.slots[0] = std::move(results[1]);
  state.slots[1] = std::move(results[2]);
}

}  // namespace reel::nn
