// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <dlfcn.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include <reel/vulkan.hpp>

#include "areas.hpp"

namespace compat {
namespace {

struct Scale {
  static constexpr std::string_view name = "compat_scale";
  float factor = 1;
  static reel::TensorSpec infer(reel::Inputs inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
};

void launch_scale(const Scale& kernel, const reel::KernelCall& call) {
  static const std::vector<std::uint32_t> words{
#include "scale.inc"
  };
  reel::vulkan::run_shader(call, words,
                           {.groups = (call.inputs[0].size() + 63) / 64,
                            .parameters = std::as_bytes(std::span(&kernel.factor, 1)),
                            .group_cost = 64});
}

void own_device() {
  const reel::VulkanDeviceInfo info = reel::vulkan_devices().at(0);
  EXPECT(info.index == 0 && !info.name.empty() && info.memory_bytes > 0 &&
         (info.is_gpu || !info.is_discrete));
  EXPECT(!info.is_gpu || reel::best_device() != reel::cpu());
  const reel::Device device =
      reel::make_vulkan_device({.index = 0, .packed = true, .pipeline_cache = {}, .fast_paths = true});
  device.backend().kernels().add<Scale>(launch_scale);
  EXPECT(has(reel::run(Scale{2}, counting({3}).to(device)), {0, 2, 4}) &&
         !vulkan_pipeline_cache(device).empty());
}

/// The least that a host has: an instance, a device with one queue that computes, and a semaphore.
class Renderer {
 public:
  Renderer() {
    void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
    if (loader == nullptr) throw std::runtime_error("there is no Vulkan loader");
    find_ = reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
    const VkApplicationInfo application{
        VK_STRUCTURE_TYPE_APPLICATION_INFO, nullptr, nullptr, 0, nullptr, 0, VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info{
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application, 0, nullptr, 0, nullptr};
    require(find<PFN_vkCreateInstance>("vkCreateInstance")(&instance_info, nullptr, &instance_));
    std::uint32_t count = 1;
    require(
        find<PFN_vkEnumeratePhysicalDevices>("vkEnumeratePhysicalDevices")(instance_, &count, &physical_));
    std::vector<VkQueueFamilyProperties> families(count = 16);
    find<PFN_vkGetPhysicalDeviceQueueFamilyProperties>("vkGetPhysicalDeviceQueueFamilyProperties")(
        physical_, &count, families.data());
    while ((families.at(queue_info_.queueFamilyIndex).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
      ++queue_info_.queueFamilyIndex;
    require(find<PFN_vkCreateDevice>("vkCreateDevice")(physical_, &device_info_, nullptr, &device_));
    find<PFN_vkGetDeviceQueue>("vkGetDeviceQueue")(device_, queue_info_.queueFamilyIndex, 0, &queue_);
    const VkSemaphoreCreateInfo semaphore_info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, nullptr, 0};
    require(find<PFN_vkCreateSemaphore>("vkCreateSemaphore")(device_, &semaphore_info, nullptr, &semaphore_));
  }
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer() {
    find<PFN_vkDestroySemaphore>("vkDestroySemaphore")(device_, semaphore_, nullptr);
    find<PFN_vkDestroyDevice>("vkDestroyDevice")(device_, nullptr);
    find<PFN_vkDestroyInstance>("vkDestroyInstance")(instance_, nullptr);
  }

  reel::vulkan::Host host(int& locks, int& unlocks) const {
    return {.instance = instance_,
            .physical_device = physical_,
            .device = device_,
            .queue_family = queue_info_.queueFamilyIndex,
            .queue = queue_,
            .api_version = VK_API_VERSION_1_1,
            .device_info = &device_info_,
            .lock_queue = [&] { ++locks; },
            .unlock_queue = [&] { ++unlocks; },
            .other_queue_families = {},
            .get_instance_proc_addr = find_};
  }
  VkSemaphore semaphore() const { return semaphore_; }

 private:
  static void require(VkResult result) {
    if (result < 0) throw std::runtime_error("Vulkan gave the error " + printed(result));
  }
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(find_(instance_, name));
  }

  float priority_ = 1;
  VkDeviceQueueCreateInfo queue_info_{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority_};
  VkDeviceCreateInfo device_info_{
      VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue_info_, 0, nullptr, 0, nullptr, nullptr};
  PFN_vkGetInstanceProcAddr find_ = nullptr;
  VkInstance instance_ = nullptr;
  VkPhysicalDevice physical_ = nullptr;
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
  VkSemaphore semaphore_ = VK_NULL_HANDLE;
};

void adopted_device() {
  const Renderer renderer;
  int locks = 0;
  int unlocks = 0;
  const reel::Device device = reel::vulkan::adopt(renderer.host(locks, unlocks), {.packed = false});
  const auto lent = std::make_shared<const Tensor>(counting({4}).to(device));
  reel::vulkan::signal(device, renderer.semaphore(), std::nullopt);
  reel::vulkan::wait(device, renderer.semaphore(), std::nullopt);
  const Tensor borrowed =
      reel::vulkan::borrow(device, reel::vulkan::buffer_of(*lent), {{2, 2}, DType::float32}, lent);
  EXPECT(has(sum(borrowed, 0), {2, 4}) && locks > 0 && unlocks == locks);
}

}  // namespace

void use_vulkan() {
  own_device();
  adopted_device();
}

}  // namespace compat
