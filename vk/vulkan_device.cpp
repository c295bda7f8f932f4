#include <reel/vulkan_device.hpp>

#include <memory>

#include "backend.hpp"

namespace reel {

Device vk::make_device(const VulkanOptions& options, const Tuning& tuning) {
  return Device(std::make_shared<VulkanBackend>(std::make_unique<const Context>(options, tuning), options));
}

std::vector<VulkanDeviceInfo> vulkan_devices() {
  try {
    std::vector<VulkanDeviceInfo> devices;
    std::string rejected;
    for (const vk::Adapter& adapter : vk::Instance({}).adapters(rejected)) devices.push_back(adapter.info);
    return devices;
  } catch (const DeviceError&) {
    return {};
  }
}

Device make_vulkan_device(const VulkanOptions& options) {
  return vk::make_device(options, vk::Tuning::from_environment());
}

std::vector<std::byte> vulkan_pipeline_cache(const Device& device) {
  vk::VulkanBackend* backend = vk::VulkanBackend::find(device.backend());
  return backend != nullptr ? backend->stream().pipelines().cache() : std::vector<std::byte>();
}

}  // namespace reel
