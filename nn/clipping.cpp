#include <reel/nn/clipping.hpp>

#include <utility>

#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::nn {
namespace {

void check_limit(const char* op, double limit) {
  if (!(limit > 0)) detail::fail(op, "the limit is ", limit, "; expected more than 0");
}

}  // namespace

void clip_by_value(std::span<Tensor> gradients, double limit) {
  check_limit("clip_by_value", limit);
  for (Tensor& gradient : gradients) {
    if (gradient.defined()) gradient = clip(std::move(gradient), -limit, limit);
  }
}

Tensor clip_by_global_norm(std::span<Tensor> gradients, double limit) {
  check_limit("clip_by_global_norm", limit);
  Tensor total;
  for (const Tensor& gradient : gradients) {
    if (!gradient.defined()) continue;
    const Tensor term = sum(square(gradient));
    total = total.defined() ? term.to(total.device()) + total : term;
  }
  if (!total.defined()) return zeros({});
  Tensor norm = sqrt(std::move(total));
  const Tensor factor = minimum(limit / (norm + 1e-6), 1);
  for (Tensor& gradient : gradients) {
    if (gradient.defined()) gradient *= cast(factor, gradient.dtype()).to(gradient.device());
  }
  return norm;
}

}  // namespace reel::nn
