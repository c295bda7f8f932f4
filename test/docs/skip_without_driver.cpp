// Linked into the samples that open a Vulkan device, whose `main` is not ours to change.

#include <cstdlib>
#include <iostream>

#include <reel/detail/platform.hpp>
#include <reel/vulkan_device.hpp>

namespace {

const struct DriverCheck {
  DriverCheck() {
    if (reel::detail::platform::environment("REEL_TEST_VULKAN") == "require") return;
    if (!reel::vulkan_devices().empty()) return;
    std::cerr << "there is no Vulkan driver\n";
    std::_Exit(77);  // A skipped test.
  }
} driver_check;

}  // namespace
