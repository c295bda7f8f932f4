#include "devices.hpp"

#include <reel/cpu_device.hpp>
#include <reel/detail/platform.hpp>
#include <reel/vulkan_device.hpp>

#include "../../ops/cpu/backend.hpp"
#include "skipping.hpp"

namespace reel::test {

std::vector<Device> cpu_devices() {
  std::vector<Device> devices;
  for (const std::string& set : cpu_instruction_sets())
    devices.push_back(make_cpu_device({.instruction_set = set}));
  return devices;
}

Device fine_grained_cpu(int threads, const std::string& instruction_set) {
  Device device = make_cpu_device({.threads = threads, .instruction_set = instruction_set});
  static_cast<cpu_backend::CpuBackend&>(device.backend()).threads().set_grain(1);
  return device;
}

bool skips_vulkan() {
  return detail::platform::environment("REEL_TEST_VULKAN") != "require" && vulkan_devices().empty();
}

std::vector<Device> vulkan_test_devices() {
  return {make_vulkan_device({.packed = true}), make_vulkan_device({.packed = false})};
}

}  // namespace reel::test
