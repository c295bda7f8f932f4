// Stands in for the backend in a build without Vulkan.

#include <reel/vulkan_device.hpp>

#include <reel/detail/message.hpp>

namespace reel {

std::vector<VulkanDeviceInfo> vulkan_devices() { return {}; }

Device make_vulkan_device(const VulkanOptions& /*options*/) {
  detail::fail<DeviceError>("vulkan",
                            "this build of Reel has no Vulkan support; install the Vulkan headers and "
                            "glslang, and configure with -Dvulkan=enabled");
}

}  // namespace reel
