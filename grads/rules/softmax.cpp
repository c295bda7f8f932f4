#include <reel/grad_config.hpp>
#include <reel/kernels/softmax.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/view.hpp>

#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::SoftmaxGrad;

std::vector<Tensor> define_softmax_grad(const SoftmaxGrad& kernel, std::span<const Tensor> inputs) {
  const Tensor& dy = inputs[0];
  const Tensor& y = inputs[1];
  if (kernel.log) return {dy - exp(y) * sum(dy, -1, {.keep_dims = true})};
  return {y * (dy - sum(dy * y, -1, {.keep_dims = true}))};
}

Tensor cross_entropy_gradient(const Backward<kernels::CrossEntropy>& g) {
  Tensor from_losses = g.dy(0).defined() ? expand_dims(g.dy(0), -1) * g.output(1) : Tensor();
  if (!g.dy(1).defined()) return from_losses;
  // Only a second derivative flows into the slopes.
  const Tensor from_slopes = run(SoftmaxGrad{}, g.dy(1), softmax(g.input(0)));
  return from_losses.defined() ? from_losses + from_slopes : from_slopes;
}

}  // namespace

void detail::register_softmax_gradients() {
  register_gradient<kernels::Softmax>(
      {{save::output(), [](auto& g) { return run(SoftmaxGrad{g.kernel().log}, g.dy(), g.output()); }}});
  register_gradient_of_definition<SoftmaxGrad, define_softmax_grad>();
  register_gradient<kernels::CrossEntropy>({{save::input(0) | save::output(1), cross_entropy_gradient}, {}});
}

}  // namespace reel
