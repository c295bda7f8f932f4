#pragma once

#include <vector>

#include <reel/device.hpp>

namespace reel::test {

/// A CPU device for each instruction set that this processor runs.
std::vector<Device> cpu_devices();

/// The best Vulkan device, packed and plain; none if there is no driver. With `REEL_TEST_VULKAN=require` that
/// throws instead, so that CI cannot pass by skipping.
std::vector<Device> vulkan_test_devices();

}  // namespace reel::test
