#include <reel/grad_config.hpp>
#include <reel/kernels/layer_norm.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::LayerNorm;
using kernels::LayerNormGrad;

Tensor gradient(const Backward<LayerNorm>& g) {
  const auto gradients =
      run(LayerNormGrad{g.kernel().epsilon, g.kernel().center}, g.dy(), g.input(0), g.input(1));
  return detail::give_all(g, gradients);
}

std::vector<Tensor> define_gradient(const LayerNormGrad& kernel, std::span<const Tensor> inputs) {
  const auto row_mean = [](const Tensor& x) { return mean(x, -1, {.keep_dims = true}); };
  const auto centred = [&](const Tensor& x) { return kernel.center ? x - row_mean(x) : x; };
  const Tensor& dy = inputs[0];
  // Twice, since the first mean is rounded.
  const Tensor deviations = centred(centred(inputs[1]));
  const Tensor r = rsqrt(row_mean(square(deviations)) + kernel.epsilon);
  const Tensor z = deviations * r;
  const Tensor g = inputs[2].defined() ? dy * inputs[2] : dy;
  const Shape row{dy.shape().back()};
  return {r * (centred(g) - z * row_mean(g * z)), sum_to(dy * z, row), sum_to(dy, row)};
}

}  // namespace

void detail::register_layer_norm_gradients() {
  register_gradient<LayerNorm>({{save::input(0, 1), gradient}});
  register_gradient_of_definition<LayerNormGrad, define_gradient>();
}

}  // namespace reel
