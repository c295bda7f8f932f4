#include <reel/nn/loss_scaling.hpp>

#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

namespace reel::detail {
namespace {

/// A scale of zero or infinity could never recover.
constexpr double least_scale = 0x1p-24;
constexpr double greatest_scale = 0x1p64;
/// As far as a float32 counts.
constexpr std::int64_t longest_interval = 1 << 24;

}  // namespace

LossScaler::LossScaler(const nn::LossScaling& given)
    : options(given), scale(full({}, given.initial, {DType::float32, cpu()})), streak(zeros_like(scale)) {
  constexpr std::string_view op = "LossScaling";
  if (!(given.initial >= least_scale && given.initial <= greatest_scale))
    fail(op, "initial is ", given.initial, "; expected 2^-24 to 2^64");
  if (!(given.growth >= 1)) fail(op, "growth is ", given.growth, "; expected 1 or more");
  if (!(given.backoff > 0 && given.backoff < 1))
    fail(op, "backoff is ", given.backoff, "; expected more than 0 and less than 1");
  if (given.growth_interval < 1 || given.growth_interval > longest_interval)
    fail(op, "growth_interval is ", given.growth_interval, "; expected 1 to ", longest_interval);
}

Tensor LossScaler::seed_for(const Tensor& loss) {
  const NoGrad no_grad;
  scale = scale.to(loss.device());
  return broadcast_to(cast(scale, loss.dtype()), loss.shape());
}

Tensor LossScaler::unscaled(Tensor gradient) const {
  if (!gradient.defined()) return gradient;
  const NoGrad no_grad;
  Tensor divisor = cast(scale, gradient.dtype()).to(gradient.device());
  return std::move(gradient) / std::move(divisor);
}

Tensor LossScaler::judge(std::span<const Tensor> gradients) {
  Tensor finite;
  for (const Tensor& gradient : gradients) {
    if (!gradient.defined()) continue;
    // Times zero, only an infinity or a NaN leaves a trace.
    Tensor own = isfinite(sum(gradient * 0));
    finite = finite.defined() ? logical_and(own.to(finite.device()), finite) : std::move(own);
  }
  if (!finite.defined()) return finite;
  const Tensor now = scale.to(finite.device());
  const Tensor longer = where(finite, streak.to(finite.device()) + 1, 0);
  const Tensor grows = longer >= options.growth_interval;
  Tensor next = clip(where(finite, where(grows, now * options.growth, now), now * options.backoff),
                     least_scale, greatest_scale);
  streak = where(grows, 0, longer);
  scale = std::move(next);
  return finite;
}

}  // namespace reel::detail
