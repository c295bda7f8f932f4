#pragma once

#include <reel/device.hpp>

// What an undefined device in a struct of options stands for.
namespace reel::detail {

/// `device`, or the thread's default if it is undefined.
REEL_API Device device_or_default(const Device& device);

/// The same for tensors that have to be in host memory: where the default's are not, `cpu()`.
REEL_API Device host_device(const Device& device);

}  // namespace reel::detail
