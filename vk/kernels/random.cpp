#include <reel/kernels/random.hpp>

#include <cmath>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// A launch that still needs its distribution.
Launch draw(std::string_view op, const Shader& shader, const RandomStream& stream, const Tensor& y) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  return Launch(op, y, shader)
      .outputs(y)
      .parameters(low(stream.key), low(stream.key >> 32U), low(stream.draw), low(stream.draw >> 32U));
}

void random_uniform(const kernels::RandomUniform& kernel, const KernelCall& call) {
  draw(kernels::RandomUniform::name, spirv::random, kernel.stream, call.outputs[0])
      .parameters(call.outputs[0].size(), kernel.low, kernel.high - kernel.low, kernel.high)
      .constants(false)
      .run(ceil_div(call.outputs[0].size(), 4));
}

void random_normal(const kernels::RandomNormal& kernel, const KernelCall& call) {
  draw(kernels::RandomNormal::name, spirv::random, kernel.stream, call.outputs[0])
      .parameters(call.outputs[0].size(), kernel.mean, kernel.stddev, 0.0)
      .constants(true)
      .run(ceil_div(call.outputs[0].size(), 4));
}

void random_uniform_int(const kernels::RandomUniformInt& kernel, const KernelCall& call) {
  const std::int64_t choices = kernel.high - kernel.low;
  const auto wrapped = [](std::int64_t value) { return static_cast<std::uint32_t>(value); };
  draw(kernels::RandomUniformInt::name, spirv::random_integer, kernel.stream, call.outputs[0])
      .parameters(wrapped(kernel.low), wrapped(choices), wrapped((std::int64_t{1} << 32U) % choices))
      .run(call.outputs[0].size());
}

void random_gamma(const kernels::RandomGamma& kernel, const KernelCall& call) {
  const bool raised = kernel.alpha < 1;
  const double d = kernel.alpha + (raised ? 2.0 / 3 : -1.0 / 3);
  draw(kernels::RandomGamma::name, spirv::random_gamma, kernel.stream, call.outputs[0])
      .parameters(d, 1 / std::sqrt(9 * d), d / kernel.beta, raised ? 1 / kernel.alpha : 0.0)
      .run(call.outputs[0].size(), 4 * Launch::element_cost);
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform, {.dtypes = reals});
  table.add<kernels::RandomNormal>(random_normal, {.dtypes = reals});
  table.add<kernels::RandomUniformInt>(random_uniform_int);
  table.add<kernels::RandomGamma>(random_gamma, {.dtypes = reals});
}

}  // namespace reel::vk
