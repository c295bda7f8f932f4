// Adds an op from outside the library: snake(x) = x + sin(a x)^2 / a, with a CPU kernel, a shader and a
// gradient.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <span>
#include <vector>

#include <reel/grad_config.hpp>
#include <reel/reel.hpp>
#include <reel/vulkan_shader.hpp>

using reel::Tensor;

namespace {

// The descriptor: a name, the attributes, and the checks that all devices share.
struct Snake {
  static constexpr std::string_view name = "snake";
  float frequency = 1;

  reel::TensorSpec infer(reel::Inputs inputs) const {
    if (frequency == 0) throw reel::InvalidArgument("snake: the frequency is 0");
    return {inputs[0].shape(), inputs[0].dtype()};
  }
};

Tensor snake(const Tensor& x, float frequency) { return reel::run(Snake{frequency}, x); }

void snake_on_cpu(const Snake& kernel, const reel::KernelCall& call) {
  const auto* x = call.input<float>(0);
  std::transform(x, x + call.inputs[0].size(), call.output<float>(), [&](float value) {
    const float wave = std::sin(kernel.frequency * value);
    return value + wave * wave / kernel.frequency;
  });
}

// snake.comp, compiled by `glslangValidator --target-env vulkan1.1 -x`.
constexpr std::uint32_t snake_spirv[] = {
// NOLINT(modernize-avoid-c-arrays)
#include "snake.inc"
};

void snake_on_vulkan(const Snake& kernel, const reel::KernelCall& call) {
  reel::vulkan::run_shader(call, snake_spirv,
                           {.groups = (call.inputs[0].size() + 127) / 128,
                            .parameters = std::as_bytes(std::span(&kernel.frequency, 1))});
}

// Written with ops, so it runs on any device and can be differentiated again.
Tensor snake_gradient(const reel::Backward<Snake>& g) {
  return g.dy() * (1 + sin(2 * g.kernel().frequency * g.input(0)));
}

}  // namespace

int main() try {
  const reel::KernelOptions floats{.dtypes = {reel::DType::float32}};
  reel::register_gradient<Snake>({{reel::save::input(0), snake_gradient}});
  std::vector devices{reel::cpu()};
  devices[0].backend().kernels().add<Snake>(snake_on_cpu, floats);
  if (!reel::vulkan_devices().empty()) {
    devices.push_back(reel::make_vulkan_device());
    devices[1].backend().kernels().add<Snake>(snake_on_vulkan, floats);
  }

  const auto own = [](const Tensor& x) { return snake(x, 2); };
  const auto composed = [](const Tensor& x) { return x + square(sin(2 * x)) / 2; };
  for (const reel::Device& device : devices) {
    device.set_strict(true);
    const Tensor x = reel::random_uniform({1000}, -1.5, 1.5, {.device = device});
    const auto error = [&](auto f, auto g) { return max(abs(f(x) - g(x))).template item<float>(); };
    const float worst = std::max({error(own, composed), error(reel::grad(own), reel::grad(composed)),
                                  error(reel::grad(reel::grad(own)), reel::grad(reel::grad(composed)))});
    std::cout << device << ": the value and two derivatives are within " << worst << " of the formula's\n";
    if (!(worst < 0.01F)) return 1;  // Vulkan promises a sine only to 2^-11.
  }
} catch (const std::exception& error) {
  std::cerr << "custom-op: " << error.what() << '\n';
  return 1;
}
