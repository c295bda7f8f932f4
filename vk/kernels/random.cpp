#include <reel/kernels/random.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

/// A launch that still needs its distribution.
Launch draw(std::string_view op, const RandomStream& stream, const Tensor& y) {
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  return Launch(op, y, spirv::random)
      .outputs(y)
      .parameters(y.size(), low(stream.key), low(stream.key >> 32U), low(stream.draw),
                  low(stream.draw >> 32U));
}

void random_uniform(const kernels::RandomUniform& kernel, const KernelCall& call) {
  draw(kernels::RandomUniform::name, kernel.stream, call.outputs[0])
      .parameters(kernel.low, kernel.high - kernel.low, kernel.high)
      .constants(false)
      .run(ceil_div(call.outputs[0].size(), 4));
}

void random_normal(const kernels::RandomNormal& kernel, const KernelCall& call) {
  draw(kernels::RandomNormal::name, kernel.stream, call.outputs[0])
      .parameters(kernel.mean, kernel.stddev, 0.0)
      .constants(true)
      .run(ceil_div(call.outputs[0].size(), 4));
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add<kernels::RandomUniform>(random_uniform, {.dtypes = reals});
  table.add<kernels::RandomNormal>(random_normal, {.dtypes = reals});
}

}  // namespace reel::vk
