#include <utility>

#include <reel/grad_config.hpp>
#include <reel/kernels/norm.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::BatchNorm;
using kernels::BatchNormTraining;
using kernels::BatchNormTrainingGrad;

Tensor scaled(Tensor x, const Tensor& scale) { return scale.defined() ? std::move(x) * scale : x; }

double sample_count(const Tensor& x) {
  return static_cast<double>(x.shape().slice(0, x.rank() - 1).product());
}

/// 1 / sqrt(variance + epsilon).
Tensor inverse_deviation(const Backward<BatchNorm>& g) { return rsqrt(g.input(2) + g.kernel().epsilon); }

/// dy (x - mean), summed down as far as the statistics allow before it meets them.
Tensor centred_products(const Backward<BatchNorm>& g) {
  const Shape shape =
      g.has_input(3) ? broadcast_shapes(g.input_shape(2), g.input_shape(3)) : g.input_shape(2);
  return sum_to(g.dy() * (g.input(0) - g.input(1)), shape);
}

Tensor training_gradient(const Backward<BatchNormTraining>& g) {
  const Tensor& x = g.input(0);
  const Tensor dy = g.dy(0).defined() ? g.dy(0) : zeros_like(x);
  auto gradients = run(BatchNormTrainingGrad{g.kernel().epsilon}, dy, x, g.output(1), g.output(2),
                       g.output(3), g.output(4), g.input(1));
  if (g.dy(1).defined()) gradients[0] += g.dy(1) / sample_count(x);
  if (g.dy(2).defined())
    gradients[0] += (x - g.output(1) - stop_gradient(g.output(3))) * (g.dy(2) * (2 / sample_count(x)));
  return detail::give_all(g, gradients);
}

std::vector<Tensor> define_training_grad(const BatchNormTrainingGrad& kernel,
                                         std::span<const Tensor> inputs) {
  const Tensor& dy = inputs[0];
  const Tensor r = rsqrt(inputs[3] + kernel.epsilon);
  const Tensor z = (inputs[1] - inputs[2] - stop_gradient(inputs[4])) * r;
  const Tensor doffset = sum_to(dy, r.shape());
  const Tensor dscale = sum_to(dy * z, r.shape());
  return {scaled(r, inputs[6]) * (dy - (doffset + z * dscale) / sample_count(dy)), dscale, doffset};
}

}  // namespace

void detail::register_norm_gradients() {
  register_gradient<BatchNorm>({
      {save::input(2, 3), [](auto& g) { return g.take_dy() * scaled(inverse_deviation(g), g.input(3)); }},
      {save::input(2, 3), [](auto& g) { return g.take_dy() * -scaled(inverse_deviation(g), g.input(3)); }},
      {save::input(0, 1, 2, 3),
       [](auto& g) {
         const Tensor r = inverse_deviation(g);
         return centred_products(g) * scaled(-0.5 * r * square(r), g.input(3));
       }},
      {save::input(0, 1, 2), [](auto& g) { return centred_products(g) * inverse_deviation(g); }},
      {save::nothing, [](auto& g) { return g.dy(); }},
  });
  register_gradient<BatchNormTraining>(
      {{save::input(0, 1) | save::output(1) | save::output(2) | save::output(3) | save::output(4),
        training_gradient}});
  mark_not_differentiable<kernels::RunningStatistics>();
  register_gradient_of_definition<BatchNormTrainingGrad, define_training_grad>();
}

}  // namespace reel
