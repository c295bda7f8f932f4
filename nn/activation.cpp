#include <reel/nn/activation.hpp>

#include <cmath>
#include <numbers>

#include <reel/ops/softmax.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

/// `x * gate`, for a gate that is exactly 0 below -1000. There, minus infinity too must give 0.
Tensor gated(const Tensor& x, Tensor gate) { return maximum(x, -1000) * std::move(gate); }

}  // namespace

Tensor GeluTanh::forward(const Tensor& x) {
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which loses no digits for negative u.
  const double factor = 2 * std::sqrt(2 / std::numbers::pi);
  return gated(x, sigmoid(x * multiply_add(square(x), 0.044715 * factor, factor)));
}

Tensor HardSigmoid::forward(Tensor x) { return relu6(std::move(x) + 3) / 6; }

Tensor HardSwish::forward(const Tensor& x) { return gated(x, HardSigmoid::forward(x)); }

Tensor Mish::forward(const Tensor& x) { return gated(x, tanh(softplus(x))); }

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
