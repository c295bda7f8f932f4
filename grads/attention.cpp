#include <reel/grad_config.hpp>
#include <reel/kernels/attention.hpp>

#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::AttentionGrad;

Tensor attention_gradient(const Backward<kernels::Attention>& g) {
  const std::array<Tensor, 3> gradients =
      run(AttentionGrad{g.kernel()}, g.input(0), g.input(1), g.input(2), g.dy());
  for (int i = 0; i < 3; ++i) g.give(i, gradients[static_cast<std::size_t>(i)]);
  return gradients[static_cast<std::size_t>(g.index())];
}

std::vector<Tensor> define_attention_grad(const AttentionGrad& kernel, std::span<const Tensor> inputs) {
  const std::array<Tensor, 3> gradients = kernel.compute(inputs[0], inputs[1], inputs[2], inputs[3]);
  return {gradients.begin(), gradients.end()};
}

}  // namespace

void detail::register_attention_gradients() {
  register_gradient<kernels::Attention>({{save::all_inputs, attention_gradient}});
  register_gradient_of_definition<AttentionGrad, define_attention_grad>();
}

}  // namespace reel
