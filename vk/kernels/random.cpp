#include <reel/kernels/random.hpp>

#include <cmath>

#include "kernels.hpp"
#include "philox.hpp"

namespace reel::vk {
namespace {

void random_uniform(const kernels::RandomUniform& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::RandomUniform::name, y, spirv::random,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .size = y.size(),
          .shift = kernel.low,
          .scale = kernel.high - kernel.low,
          .high = kernel.high,
          .normal = false})
      .run(ceil_div(y.size(), 4));
}

void random_normal(const kernels::RandomNormal& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  Launch(kernels::RandomNormal::name, y, spirv::random,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .size = y.size(),
          .shift = kernel.mean,
          .scale = kernel.stddev,
          .high = 0.0,
          .normal = true})
      .run(ceil_div(y.size(), 4));
}

void random_uniform_int(const kernels::RandomUniformInt& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const std::int64_t choices = kernel.high - kernel.low;
  Launch(kernels::RandomUniformInt::name, y, spirv::random_integer,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .low = low_word(kernel.low),
          .choices = low_word(choices),
          .surplus = low_word((std::int64_t{1} << 32U) % choices)})
      .run(y.size());
}

void random_gamma(const kernels::RandomGamma& kernel, const KernelCall& call) {
  const Tensor& y = call.outputs[0];
  const bool raised = kernel.alpha < 1;
  const double d = kernel.alpha + (raised ? 2.0 / 3 : -1.0 / 3);
  Launch(kernels::RandomGamma::name, y, spirv::random_gamma,
         {.y = y,
          .philox = philox_of(kernel.stream),
          .d = d,
          .spread = 1 / std::sqrt(9 * d),
          .scale = d / kernel.beta,
          .power = raised ? 1 / kernel.alpha : 0.0})
      .run(y.size(), 4 * element_cost);
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform, {.dtypes = reals});
  table.add<kernels::RandomNormal>(random_normal, {.dtypes = reals});
  table.add<kernels::RandomUniformInt>(random_uniform_int, {.dtypes = {DType::int32}});
  table.add<kernels::RandomGamma>(random_gamma, {.dtypes = reals});
}

}  // namespace reel::vk
