#pragma once

#include <string>
#include <vector>

#include <reel/device.hpp>

namespace reel::test {

/// A CPU device for each instruction set that this processor runs.
std::vector<Device> cpu_devices();

/// A CPU device that shares even the smallest job among its threads, which others would keep on one.
Device fine_grained_cpu(int threads, const std::string& instruction_set = "");

/// The best Vulkan device, packed and plain. It throws without a driver: tag the test case `[vulkan]`, and it
/// is skipped then.
std::vector<Device> vulkan_test_devices();

}  // namespace reel::test
