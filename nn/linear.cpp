#include <reel/nn/linear.hpp>

#include <reel/ops/matmul.hpp>

#include "layer_support.hpp"

namespace reel::nn {

Linear::Linear(std::int64_t inputs, std::int64_t outputs, const LinearOptions& options) {
  const Initializer initializer = default_initializer(positive("Linear", "inputs", inputs));
  weight = Parameter({positive("Linear", "outputs", outputs), inputs}, initializer);
  if (options.bias) bias = Parameter({outputs}, initializer);
}

Tensor Linear::forward(const Tensor& x) const { return activated(x, inference, {}); }

Tensor Linear::activated(const Tensor& x, Mode /*mode*/, const Activation& activation) const {
  check_last_axis("Linear", x, weight.shape()[1]);
  return matmul(x, weight, {.transpose_b = true, .bias = bias, .activation = activation});
}

void Linear::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

}  // namespace reel::nn
