#include <reel/ops/activation.hpp>

#include <utility>

#include <reel/detail/message.hpp>
#include <reel/ops/elementwise.hpp>

#include "activation.hpp"
#include "check.hpp"

namespace reel {

void detail::check_broadcasts(std::string_view op, std::string_view role, const Tensor& operand,
                              const Shape& result) {
  if (operand.defined() && !broadcasts_to(operand.shape(), result))
    fail(op, role, " of shape ", operand.shape(), " does not broadcast to the result's shape ", result);
}

Tensor detail::finish_product(std::string_view op, Tensor y, const Tensor& bias,
                              const Activation& activation) {
  using Kind = Activation::Kind;
  if (bias.defined()) y = add_bias(op, std::move(y), bias);
  switch (activation.kind()) {
    case Kind::none:
      break;
    case Kind::relu:
      return relu(std::move(y));
    case Kind::relu6:
      return relu6(std::move(y));
    case Kind::leaky_relu:
      return leaky_relu(std::move(y), activation.alpha());
    case Kind::prelu:
      if (!activation.weights().defined()) fail(op, "the prelu weights are undefined");
      check_broadcasts(op, "a prelu weight", activation.weights(), y.shape());
      return prelu(std::move(y), activation.weights());
    case Kind::elu:
      return elu(std::move(y));
    case Kind::selu:
      return selu(std::move(y));
    case Kind::sigmoid:
      return sigmoid(std::move(y));
    case Kind::tanh:
      return tanh(std::move(y));
    case Kind::silu:
      return silu(std::move(y));
    case Kind::gelu:
      return gelu(std::move(y));
  }
  return y;
}

Tensor activate(Tensor x, const Activation& activation) {
  return detail::finish_product("activate", std::move(x), {}, activation);
}

}  // namespace reel
