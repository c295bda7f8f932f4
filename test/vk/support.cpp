#include "support.hpp"

#include <utility>

namespace reel::test {

Tensor noise(const Shape& shape, std::uint64_t seed) {
  Generator generator(seed);
  return random_normal(shape, 0, 1, {.device = cpu(), .generator = &generator});
}

Tensor whole_noise(const Shape& shape, int low, int high, std::uint64_t seed) {
  Generator generator(seed);
  return cast(floor(random_uniform(shape, low, high, {.device = cpu(), .generator = &generator})),
              DType::int32);
}

Device tuned(vk::Tuning tuning, const VulkanOptions& options) {
  const vk::Tuning asked = vk::Tuning::from_environment();
  tuning.gpu_arithmetic |= asked.gpu_arithmetic;
  tuning.checks_bounds |= asked.checks_bounds;
  return vk::make_device(options, tuning);
}

std::string against_cpu(const Device& device, Operands inputs, const Op& op, Tolerance tolerance) {
  const Tensor expected = op(inputs);
  const DeviceScope scope(device);
  const std::int64_t fallbacks = device.stats().fallbacks;
  std::vector<Tensor> moved;
  moved.reserve(inputs.size());
  for (const Tensor& input : inputs) moved.push_back(input.to(device));
  const Tensor got = op(moved);
  if (device.stats().fallbacks != fallbacks) return "a kernel fell back to the CPU";
  return difference(got.to(cpu()), expected, tolerance);
}

Op gradient_of(Op op, std::size_t which) {
  return [op = std::move(op), which](Operands inputs) {
    GradientTape tape;
    tape.watch(inputs[which]);
    const Tensor y = op(inputs);
    return tape.gradient(sum(y * noise(y.shape(), 99).to(y.device())), inputs[which]);
  };
}

void check_against_cpu(const Device& device, Operands inputs, const Op& op, std::size_t differentiated) {
  INFO("first input " << inputs[0].shape());
  CHECK_FINE(against_cpu(device, inputs, op));
  for (std::size_t i = 0; i < differentiated; ++i) {
    INFO("gradient " << i);
    CHECK_FINE(against_cpu(device, inputs, gradient_of(op, i)));
  }
}

}  // namespace reel::test
