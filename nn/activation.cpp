#include <reel/nn/activation.hpp>

#include <cmath>
#include <numbers>

#include <reel/ops/softmax.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

/// `x * gate(x)`, for a gate that is exactly 0 or 1 far from the origin. It sees no greater numbers, whose
/// powers and gradients would give 0 times infinity.
template <class Gate>
Tensor gated(const Tensor& x, const Gate& gate) {
  constexpr double far = 1000;
  const Tensor near = clip(x, -far, far);
  return where(x > far, x, near * gate(near));
}

}  // namespace

Tensor GeluTanh::forward(const Tensor& x) {
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which loses no digits for negative u.
  constexpr double cubic = 0.044715;
  const double factor = 2 * std::sqrt(2 / std::numbers::pi);
  return gated(x,
               [&](const Tensor& u) { return sigmoid(u * multiply_add(square(u), cubic * factor, factor)); });
}

Tensor HardSigmoid::forward(Tensor x) { return relu6(std::move(x) + 3) / 6; }

// The gate is 0 from -3 down, and must not meet an infinity there.
Tensor HardSwish::forward(const Tensor& x) { return maximum(x, -3) * HardSigmoid::forward(x); }

Tensor Mish::forward(const Tensor& x) {
  return gated(x, [](const Tensor& u) { return tanh(softplus(u)); });
}

Prelu::Prelu(std::int64_t channels)
    : weight({positive("Prelu", "channels", channels)}, init::constant(0.25)) {}

Tensor Prelu::forward(Tensor x) const {
  if (weight.shape()[0] == 1) return prelu(std::move(x), squeeze(weight));
  check_last_axis("Prelu", x, weight.shape()[0]);
  return prelu(std::move(x), weight);
}

void Prelu::members(Visitor& visit) { visit("weight", weight); }

Tensor Softmax::forward(const Tensor& x) const { return softmax(x, axis_); }

Tensor LogSoftmax::forward(const Tensor& x) const { return log_softmax(x, axis_); }

}  // namespace reel::nn
