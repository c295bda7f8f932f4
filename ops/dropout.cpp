#include <reel/ops/dropout.hpp>

#include <cmath>
#include <utility>

#include <reel/detail/generator_of.hpp>
#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/random.hpp>

#include "check.hpp"

namespace reel {

std::uint32_t kernels::Dropout::threshold() const {
  return static_cast<std::uint32_t>(std::ceil(static_cast<float>(rate) * 0x1p24F));
}

TensorSpec kernels::Dropout::infer(Inputs inputs) {
  return {inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options) {
  constexpr std::string_view op = "dropout";
  if (!(rate >= 0 && rate <= 1)) detail::fail(op, "the rate is ", rate, "; expected 0 to 1");
  const Shape noise = options.noise_shape.value_or(x.shape());
  if (!broadcasts_to(noise, x.shape()))
    detail::fail(op, "noise_shape ", noise, " does not broadcast to x of shape ", x.shape());
  Tensor real = detail::to_real(op, x);
  if (rate == 0) return real;
  if (noise == x.shape() && detail::has_kernel<kernels::Dropout>(real)) {
    Generator& generator = detail::generator_of(options);
    return run(kernels::Dropout{rate, generator.next()}, std::move(real));
  }
  // The draws are float32 for every dtype, so that a seed gives one mask. The tape keeps only the bools.
  const Tensor kept = random_uniform(noise, 0, 1, {DType::float32, x.device(), options.generator}) >= rate;
  return where(kept, real, 0) * (rate < 1 ? 1 / (1 - rate) : 0.0);
}

}  // namespace reel
