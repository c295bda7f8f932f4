#pragma once

#include <string_view>

#include <reel/ops/activation.hpp>

namespace reel::detail {

/// Refuses an `operand`, which is called `role`, that is present and does not broadcast to `result`.
void check_broadcasts(std::string_view op, std::string_view role, const Tensor& operand, const Shape& result);

/// What follows a product: `activation(y + bias)`, in the buffer of `y`. `bias` may be absent.
Tensor finish_product(std::string_view op, Tensor y, const Tensor& bias, const Activation& activation);

}  // namespace reel::detail
