#pragma once

#include <string_view>

#include <reel/device.hpp>

namespace reel {

/// What `open_device` can set on any kind of device.
struct DeviceOptions {
  /// For the CPU, the most threads that a kernel uses. Any number but 0 gives a device apart from `cpu()`.
  int threads = 0;
};

/// The device called "cpu", "vulkan" (the best Vulkan device, a software driver too), "vulkan:N" or "best".
/// While a device is in use, its name gives that same device. Throws `DeviceError`, saying what is missing,
/// if it cannot be had.
REEL_API Device open_device(std::string_view name, const DeviceOptions& options = {});

/// A real GPU if one opens, discrete ones first; else `cpu()`. Never a software Vulkan driver.
REEL_API Device best_device();

}  // namespace reel
