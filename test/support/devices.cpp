#include "devices.hpp"

#include <reel/cpu_device.hpp>
#include <reel/detail/platform.hpp>
#include <reel/vulkan_device.hpp>

namespace reel::test {

std::vector<Device> cpu_devices() {
  std::vector<Device> devices;
  for (const std::string& set : cpu_instruction_sets())
    devices.push_back(make_cpu_device({.instruction_set = set}));
  return devices;
}

std::vector<Device> vulkan_test_devices() {
  if (vulkan_devices().empty() && detail::platform::environment("REEL_TEST_VULKAN") != "require") return {};
  return {make_vulkan_device({.packed = true}), make_vulkan_device({.packed = false})};
}

}  // namespace reel::test
