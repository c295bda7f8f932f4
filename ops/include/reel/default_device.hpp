#pragma once

#include <reel/device.hpp>

namespace reel {

/// The CPU device that the whole process shares. `REEL_THREADS` and `REEL_CPU_ISA` configure it.
REEL_API Device cpu();

/// Where this thread's new tensors go: the innermost `DeviceScope`'s device, else `cpu()`.
REEL_API Device default_device();

/// Sets this thread's default device while it lives.
class REEL_API DeviceScope {
 public:
  /// Makes `device` the default.
  [[nodiscard]] explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Device device_;
  const Device* previous_;
};

}  // namespace reel
