#include <limits>
#include <utility>

#include <reel/grad_config.hpp>
#include <reel/kernels/attention.hpp>
#include <reel/kernels/softmax.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::AttentionGrad;

Tensor attention_gradient(const Backward<kernels::Attention>& g) {
  const std::array<Tensor, 3> gradients =
      run(AttentionGrad{g.kernel()}, g.input(0), g.input(1), g.input(2), g.dy());
  return detail::give_all(g, gradients);
}

std::vector<Tensor> define_attention_grad(const AttentionGrad& kernel, std::span<const Tensor> inputs) {
  const auto [scale, causal] = kernel.forward;
  const Tensor& q = inputs[0];
  const Tensor& k = inputs[1];
  const Tensor& dy = inputs[3];
  Tensor scores = matmul(q * scale, k, {.transpose_b = true});
  if (causal) {
    const Tensor queries = expand_dims(arange(q.shape(-2), {.device = q.device()}), 1);
    scores = where(arange(k.shape(-2), {.device = q.device()}) <= queries, std::move(scores),
                   -std::numeric_limits<double>::infinity());
  }
  const Tensor p = softmax(scores);
  const Tensor dscores = run(kernels::SoftmaxGrad{}, matmul(dy * scale, inputs[2], {.transpose_b = true}), p);
  return {matmul(dscores, k), matmul(dscores, q, {.transpose_a = true}),
          matmul(p, dy, {.transpose_a = true})};
}

}  // namespace

void detail::register_attention_gradients() {
  register_gradient<kernels::Attention>({{save::all_inputs, attention_gradient}});
  register_gradient_of_definition<AttentionGrad, define_attention_grad>();
}

}  // namespace reel
