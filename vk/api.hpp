#pragma once

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#endif
#include <vulkan/vulkan_core.h>

#include <string>
#include <utility>

// The Vulkan entry points that Reel calls. They are looked up at run time, so nothing links to the loader.
namespace reel::vk {

// clang-format off
#define REEL_VK_INSTANCE_FUNCTIONS(X) \
  X(vkCreateDebugUtilsMessengerEXT) X(vkCreateDevice) X(vkDestroyDebugUtilsMessengerEXT) X(vkDestroyInstance) \
  X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkGetDeviceProcAddr) \
  X(vkGetPhysicalDeviceFeatures2) \
  X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceMemoryProperties2) X(vkGetPhysicalDeviceQueueFamilyProperties)

#define REEL_VK_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) X(vkBeginCommandBuffer) \
  X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) X(vkCmdCopyBuffer) X(vkCmdDispatch) \
  X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdPushDescriptorSetKHR) X(vkCreateBuffer) \
  X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool) X(vkCreateDescriptorSetLayout) \
  X(vkCreateFence) X(vkCreatePipelineLayout) X(vkCreateShaderModule) X(vkDestroyBuffer) \
  X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout) X(vkDestroyDevice) \
  X(vkDestroyFence) X(vkDestroyPipeline) X(vkDestroyPipelineLayout) X(vkDestroyShaderModule) \
  X(vkEndCommandBuffer) X(vkFlushMappedMemoryRanges) X(vkFreeMemory) X(vkGetBufferMemoryRequirements) \
  X(vkGetDeviceQueue) X(vkGetFenceStatus) X(vkInvalidateMappedMemoryRanges) X(vkMapMemory) X(vkQueueSubmit) \
  X(vkResetCommandPool) X(vkResetFences) X(vkUpdateDescriptorSets) X(vkWaitForFences) \
  X(vkCmdFillBuffer) X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData) \
  X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkCreateQueryPool) X(vkDestroyQueryPool) X(vkGetQueryPoolResults)
// clang-format on

#define REEL_VK_DECLARE(name) PFN_##name name = nullptr;

/// Those of an extension that is not enabled are null.
struct InstanceFunctions {
  REEL_VK_INSTANCE_FUNCTIONS(REEL_VK_DECLARE)
  void load(PFN_vkGetInstanceProcAddr look_up, VkInstance instance);
};

struct DeviceFunctions {
  REEL_VK_DEVICE_FUNCTIONS(REEL_VK_DECLARE)
  void load(PFN_vkGetDeviceProcAddr look_up, VkDevice device);
};

#undef REEL_VK_DECLARE

/// The name that the specification gives `result`.
std::string describe(VkResult result);

/// Throws `OutOfMemory`, `DeviceLost` or `DeviceError` if `result`, which `call` gave, is an error.
void check(VkResult result, const char* call);

/// A zeroed Vulkan structure with its `sType` set.
template <class Structure>
Structure make(VkStructureType type) {
  Structure structure{};
  structure.sType = type;
  return structure;
}

/// Owns an object of a device.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) noexcept
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  const Handle& get() const noexcept { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace reel::vk
