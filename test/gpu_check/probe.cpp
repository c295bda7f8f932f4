// Usage: reel-gpu-probe device|ceilings [INDEX]
//
// Prints a JSON line on a Vulkan device: what it is and allows, or the most that it can do.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include <reel/reel.hpp>
#include <reel/vulkan_shader.hpp>

#include "backend.hpp"

namespace reel::vk {
namespace {

constexpr std::uint32_t multiply_add_code[] = {
// NOLINT(*-avoid-c-arrays): its length is the compiler's.
#include "multiply_add.inc"
};

nlohmann::ordered_json describe_device(const Context& context) {
  const VkPhysicalDeviceProperties& device = context.properties;
  auto driver = make<VkPhysicalDeviceDriverProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
  auto subgroups =
      make<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  auto properties = make<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  properties.pNext = &subgroups;
  if (device.apiVersion >= VK_API_VERSION_1_2) subgroups.pNext = &driver;
  context.instance.api().vkGetPhysicalDeviceProperties2(context.adapter.handle, &properties);
  const VulkanDeviceInfo& info = context.adapter.info;
  return {{"index", info.index},
          {"name", info.name},
          {"type", info.is_discrete ? "discrete"
                   : info.is_gpu    ? "integrated"
                                    : "software"},
          {"vendor", device.vendorID},
          {"driver", std::string(driver.driverName) + " " + driver.driverInfo},
          {"vulkan", detail::join({VK_API_VERSION_MAJOR(device.apiVersion), ".",
                                   VK_API_VERSION_MINOR(device.apiVersion)})},
          {"launch_sizes", to_text(context.traits.sizes)},
          {"limits",
           {{"memory MiB", info.memory_bytes >> 20U},
            {"allocation MiB", context.max_allocation_bytes >> 20U},
            {"binding MiB", context.traits.max_binding_bytes >> 20U},
            {"shared bytes", device.limits.maxComputeSharedMemorySize},
            {"threads in a group", device.limits.maxComputeWorkGroupInvocations},
            {"threads in a subgroup", subgroups.subgroupSize}}},
          {"features",
           {{"subgroup shuffles", context.traits.subgroups},
            {"push descriptors", context.push_descriptors},
            {"float controls", context.float_controls},
            {"float16 matrices", context.traits.matrix_units.has_value()},
            {"memory budget", context.memory_budget},
            {"timestamps", context.timestamp_bits > 0}}}};
}

/// The least seconds that `step` has taken, in runs of as many as take a twentieth of a second.
double least_seconds(const Device& device, const std::function<void()>& step) {
  constexpr double least_run = 0.05;
  constexpr int runs = 7;
  const auto run = [&](int steps) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < steps; ++i) step();
    device.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  run(1);
  int steps = 1;
  while (run(steps) < least_run) steps *= 2;
  double least = run(steps);
  for (int i = 1; i < runs; ++i) least = std::min(least, run(steps));
  return least / steps;
}

double peak_flops(const Device& device, std::int64_t units) {
  constexpr std::int64_t groups_per_unit = 128;
  constexpr std::uint32_t turns = 32;
  constexpr std::int64_t group_flops = group_size * turns * 2048;
  const struct {
    std::uint32_t turns;
    float factor;
    float term;
  } parameters{turns, 0.5F, 1};
  const std::int64_t groups = units * groups_per_unit;
  Tensor y = zeros({groups * group_size});
  const auto step = [&] {
    vulkan::run_shader({device.backend(), Inputs(std::span<const Tensor>()), {&y, 1}}, multiply_add_code,
                       {.groups = groups,
                        .parameters = std::as_bytes(std::span(&parameters, 1)),
                        .group_cost = group_flops});
  };
  return static_cast<double>(groups * group_flops) / least_seconds(device, step);
}

nlohmann::ordered_json measure_ceilings(const Device& device, const Context& context) {
  const DeviceScope scope(device);
  // Beyond any cache.
  const std::int64_t bytes = std::min(context.adapter.info.memory_bytes / 8,
                                      std::int64_t{context.adapter.info.is_discrete ? 512 : 128} << 20U);
  const Tensor large = ones({bytes / 4});
  const Tensor host = large.to(cpu());
  Tensor small = zeros({4});
  const auto rate = [&](int passes, const std::function<void()>& step) {
    return static_cast<double>(passes * bytes) / least_seconds(device, step);
  };
  return {{"flops", peak_flops(device, context.traits.sizes.units)},
          {"bandwidth", rate(2, [&] { static_cast<void>(large + 1); })},
          {"upload", rate(1, [&] { static_cast<void>(host.to(device)); })},
          {"download", rate(1, [&] { static_cast<void>(large.to(cpu())); })},
          {"dispatch", least_seconds(device, [&] { small = small + 1; })},
          {"round_trip", least_seconds(device, [&] { static_cast<void>((small + 1).to(cpu())); })}};
}

}  // namespace
}  // namespace reel::vk

int main(int argc, char** argv) try {
  const std::string what = argc > 1 ? argv[1] : "";
  if (what != "device" && what != "ceilings") throw std::invalid_argument("expected device or ceilings");
  const reel::Device device =
      reel::make_vulkan_device({.index = argc > 2 ? std::optional(std::stoi(argv[2])) : std::nullopt});
  const reel::vk::Context& context = reel::vk::VulkanBackend::of(device.backend(), "probe").context();
  std::cout << (what == "device" ? reel::vk::describe_device(context)
                                 : reel::vk::measure_ceilings(device, context))
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "reel-gpu-probe: " << error.what() << '\n';
  return 1;
}
