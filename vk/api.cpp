#include "api.hpp"

#include <reel/detail/message.hpp>

namespace reel::vk {

#define REEL_VK_LOAD(name) name = reinterpret_cast<PFN_##name>(look_up(parent, #name));

void InstanceFunctions::load(PFN_vkGetInstanceProcAddr look_up, VkInstance instance) {
  VkInstance parent = instance;
  REEL_VK_INSTANCE_FUNCTIONS(REEL_VK_LOAD)
}

void DeviceFunctions::load(PFN_vkGetDeviceProcAddr look_up, VkDevice device) {
  VkDevice parent = device;
  REEL_VK_DEVICE_FUNCTIONS(REEL_VK_LOAD)
}

std::string describe(VkResult result) {
#define REEL_VK_NAME(name) \
  if (result == (name)) return #name
  REEL_VK_NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
  REEL_VK_NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
  REEL_VK_NAME(VK_ERROR_INITIALIZATION_FAILED);
  REEL_VK_NAME(VK_ERROR_DEVICE_LOST);
  REEL_VK_NAME(VK_ERROR_MEMORY_MAP_FAILED);
  REEL_VK_NAME(VK_ERROR_LAYER_NOT_PRESENT);
  REEL_VK_NAME(VK_ERROR_EXTENSION_NOT_PRESENT);
  REEL_VK_NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
  REEL_VK_NAME(VK_ERROR_TOO_MANY_OBJECTS);
  REEL_VK_NAME(VK_ERROR_UNKNOWN);
  return detail::join({"VkResult ", static_cast<int>(result)});
}

void check(VkResult result, const char* call) {
  if (result >= 0) return;
  const std::string message = detail::join({"vulkan: ", call, " failed with ", describe(result)});
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      throw OutOfMemory(message);
    case VK_ERROR_DEVICE_LOST:
      throw DeviceLost(message);
    default:
      throw DeviceError(message);
  }
}

}  // namespace reel::vk
