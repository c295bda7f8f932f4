#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <reel/detail/platform.hpp>
#include <reel/vulkan_device.hpp>

#include "api.hpp"

namespace reel::vk {

/// A physical device that meets Reel's baseline.
struct Adapter {
  VkPhysicalDevice handle = nullptr;
  std::uint32_t queue_family = 0;
  VulkanDeviceInfo info;
};

/// Whether `name` is among `extensions`.
bool contains(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

/// The queue families of `device`.
std::vector<VkQueueFamilyProperties> queue_families(const InstanceFunctions& api, VkPhysicalDevice device);

/// The items of a Vulkan call that is made twice, for their number and then for them.
template <class Item, class Function, class... Arguments>
std::vector<Item> enumerate(const char* call, Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  check(function(arguments..., &count, nullptr), call);
  std::vector<Item> items(count);
  check(function(arguments..., &count, items.data()), call);
  items.resize(count);
  return items;
}

/// The loader and a VkInstance, with the validation layers if `REEL_VK_VALIDATE` asks for them.
class Instance {
 public:
  /// An empty `loader` is the system's. Throws `DeviceError` if there is no loader or no driver.
  explicit Instance(const std::string& loader);
  /// Borrows `handle`. Without `look_up`, the system's loader is asked.
  Instance(VkInstance handle, PFN_vkGetInstanceProcAddr look_up);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  VkInstance handle() const noexcept { return handle_; }
  const InstanceFunctions& api() const noexcept { return api_; }

  /// One that `api` lacks; null if the driver does too.
  PFN_vkVoidFunction function(const char* name) const { return look_up_(handle_, name); }

  /// The devices that Reel can use. `rejected` receives the others, each with what it lacks.
  std::vector<Adapter> adapters(std::string& rejected) const;

 private:
  PFN_vkGetInstanceProcAddr open(const std::string& loader);

  std::optional<detail::platform::SharedLibrary> library_;
  bool owned_ = true;
  PFN_vkGetInstanceProcAddr look_up_;
  InstanceFunctions api_;
  VkInstance handle_ = nullptr;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

}  // namespace reel::vk
