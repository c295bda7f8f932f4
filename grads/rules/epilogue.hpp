#pragma once

#include <reel/grad_config.hpp>

namespace reel::detail {

/// Gives `Activated`, a product of two operands with a bias and an epilogue, the gradients of the product.
/// `Gradient(product, g, dy, i)` is that of operand i.
template <Kernel Activated, auto Gradient>
void register_activated_gradient() {
  // The first rule to run does the work of all, so that dy passes through the epilogue once.
  constexpr auto all = [](const Backward<Activated>& g) {
    const Tensor dy = g.kernel().epilogue.gradient(g.take_dy(), g.output());
    const auto gradient = [&](int i) { return i == 2 ? dy : Gradient(g.kernel().product, g, dy, i); };
    for (int i = g.index() + 1; i < 3; ++i) {
      if (g.wants(i)) g.give(i, gradient(i));
    }
    return gradient(g.index());
  };
  register_gradient<Activated>({{save::input(1) | save::output(), all},
                                {save::input(0) | save::output(), all},
                                {save::output(), all}});
}

}  // namespace reel::detail
