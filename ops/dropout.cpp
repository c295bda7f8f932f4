#include <reel/ops/dropout.hpp>

#include <reel/ops/elementwise.hpp>
#include <reel/ops/random.hpp>

#include "check.hpp"

namespace reel {

Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options) {
  constexpr std::string_view op = "dropout";
  if (!(rate >= 0 && rate <= 1)) detail::fail(op, "the rate is ", rate, "; expected 0 to 1");
  const Shape noise = options.noise_shape.value_or(x.shape());
  if (!broadcasts_to(noise, x.shape()))
    detail::fail(op, "noise_shape ", noise, " does not broadcast to x of shape ", x.shape());
  Tensor real = detail::to_real(op, x);
  if (rate == 0) return real;
  // The draws are float32 for every dtype, so that a seed gives one mask. The tape keeps only the bools.
  const Tensor kept = random_uniform(noise, 0, 1, {DType::float32, x.device(), options.generator}) >= rate;
  return where(kept, real, 0) * (rate < 1 ? 1 / (1 - rate) : 0.0);
}

}  // namespace reel
