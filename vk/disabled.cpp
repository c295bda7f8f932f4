// Stands in for the backend in a build without Vulkan.

#include <reel/vulkan_device.hpp>

#include <reel/detail/message.hpp>
#include <reel/vulkan_shader.hpp>

namespace reel {

std::vector<VulkanDeviceInfo> vulkan_devices() { return {}; }

Device make_vulkan_device(const VulkanOptions& /*options*/) {
  detail::fail<DeviceError>("vulkan",
                            "this build of Reel has no Vulkan support; install the Vulkan headers and "
                            "glslang, and configure with -Dvulkan=enabled");
}

std::vector<std::byte> vulkan_pipeline_cache(const Device& /*device*/) { return {}; }

void vulkan::run_shader(const KernelCall& call, std::span<const std::uint32_t> /*spirv*/,
                        const ShaderLaunch& /*launch*/) {
  detail::fail("run_shader", call.backend.info().name, " is not a Vulkan device");
}

}  // namespace reel
