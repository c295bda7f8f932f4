#include <limits>
#include <utility>

#include <reel/grad_config.hpp>
#include <reel/kernels/attention.hpp>
#include <reel/kernels/dropout.hpp>
#include <reel/kernels/softmax.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::Attention;
using kernels::AttentionGrad;

/// All weights at once, before dropout, from the kernel's first four inputs.
Tensor attention_weights(const Attention& kernel, std::span<const Tensor> inputs) {
  constexpr double hidden = -std::numeric_limits<double>::infinity();
  const Tensor& q = inputs[0];
  const Tensor& k = inputs[1];
  const Tensor& bias = inputs[3];
  Tensor scores = matmul(q * kernel.scale, k, {.transpose_b = true});
  if (bias.defined()) scores = where(equal(bias, hidden), hidden, std::move(scores) + bias);
  if (kernel.causal) {
    const Tensor last = expand_dims(arange(q.shape(-2), {.device = q.device()}), 1) + kernel.causal_offset;
    scores = where(arange(k.shape(-2), {.device = q.device()}) <= last, std::move(scores), hidden);
  }
  if (!bias.defined()) return softmax(scores);
  const Tensor blind = equal(max(stop_gradient(scores), -1, {.keep_dims = true}), hidden);
  return where(blind, 0, softmax(where(blind, 0, std::move(scores))));
}

Tensor dropped(const Attention& kernel, const Tensor& weights) {
  return kernel.rate > 0 ? run(kernels::Dropout{kernel.rate, kernel.stream}, weights) : weights;
}

Tensor score_gradient(const Attention& kernel, const Tensor& p, const Tensor& v, const Tensor& dy) {
  return run(kernels::SoftmaxGrad{}, dropped(kernel, matmul(dy, v, {.transpose_b = true})), p);
}

Tensor attention_gradient(const Backward<Attention>& g) {
  const std::array<Tensor, 3> gradients =
      run(AttentionGrad{g.kernel()}, g.input(0), g.input(1), g.input(2), g.input(3), g.dy(),
          stop_gradient(g.output(0)), stop_gradient(g.output(1)));
  for (int i = g.index() + 1; i < 3; ++i) g.give(i, gradients[static_cast<std::size_t>(i)]);
  return gradients[static_cast<std::size_t>(g.index())];
}

Tensor bias_gradient(const Backward<Attention>& g) {
  const PrecisionScope level(g.kernel().precision);
  return score_gradient(g.kernel(), attention_weights(g.kernel(), detail::saved_inputs(g)), g.input(2),
                        g.dy());
}

std::vector<Tensor> define_attention_grad(const AttentionGrad& kernel, std::span<const Tensor> inputs) {
  const PrecisionScope level(kernel.precision);
  const Tensor& dy = inputs[4];
  const Tensor p = attention_weights(kernel, inputs);
  const Tensor dscores = score_gradient(kernel, p, inputs[2], dy * kernel.scale);
  return {matmul(dscores, inputs[1]), matmul(dscores, inputs[0], {.transpose_a = true}),
          matmul(dropped(kernel, p), dy, {.transpose_a = true})};
}

}  // namespace

void detail::register_attention_gradients() {
  constexpr GradRule<Attention> operand{save::all_inputs | save::output(0) | save::output(1),
                                        attention_gradient};
  register_gradient<Attention>({operand, operand, operand, {save::all_inputs, bias_gradient}});
  register_gradient_of_definition<AttentionGrad, define_attention_grad>();
}

}  // namespace reel
