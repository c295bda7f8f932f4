#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <reel/detail/float_mode.hpp>

#include "dispatch.hpp"
#include "exit_guard.hpp"
#include "instance.hpp"
#include "tuning.hpp"

namespace reel::vulkan {
struct Host;
}

namespace reel::vk {

/// A logical device with one compute queue, and what it can do. The rest of the backend only borrows these
/// handles, and does not care who made them.
struct Context {
  /// Opens the device that `options` ask for.
  Context(const VulkanOptions& options, Tuning knobs);
  /// Borrows the host's device.
  Context(const vulkan::Host& host, const VulkanOptions& options, Tuning knobs);

  /// Submits to the queue, under the host's lock.
  void submit(const VkSubmitInfo& info, VkFence fence) const;

  /// `memory`, with what the driver's budget leaves of each heap in place of its size. Many drivers page
  /// beyond that budget rather than fail.
  VkPhysicalDeviceMemoryProperties available_memory() const;

  /// Whether the device is the host's.
  bool adopted() const noexcept { return device.get_deleter().destroy == nullptr; }

  /// Calls a `vkCreate...` function.
  template <class Handle, class Info>
  Owned<Handle> create(const char* call,
                       VkResult(VKAPI_PTR* function)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                                     Handle*),
                       const Info& create_info, typename Owned<Handle>::Destroy destroy) const {
    ExitGuard::refuse_if_unusable();
    Handle handle = VK_NULL_HANDLE;
    check(function(device.get(), &create_info, nullptr, &handle), call);
    return {device.get(), handle, destroy};
  }

  /// Does nothing to a borrowed device.
  struct DestroyDevice {
    PFN_vkDestroyDevice destroy;
    void operator()(VkDevice handle) const noexcept {
      if (destroy != nullptr) destroy(handle, nullptr);
    }
  };

  Tuning tuning;
  /// For `Tuning::gpu_arithmetic`, while the device opens: a software driver's threads inherit the mode.
  std::optional<detail::FloatMode> opening_mode;
  Instance instance;
  Adapter adapter;
  /// "vulkan:N".
  std::string name;
  std::unique_ptr<VkDevice_T, DestroyDevice> device;
  DeviceFunctions api;
  VkQueue queue = nullptr;
  std::function<void()> lock_queue;
  std::function<void()> unlock_queue;
  /// The families that share buffers, each once. Empty if Reel's queue has them to itself.
  std::vector<std::uint32_t> sharing_families;

  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  Traits traits;
  std::int64_t max_allocation_bytes = 0;
  std::int64_t max_groups = 0;
  /// The most work in a submission however fast the device has been, in floating-point operations.
  std::int64_t max_submission_cost = 0;
  /// What a submission should take; absent for no aim.
  std::optional<double> submission_seconds;
  /// Of the queue's timestamps; 0 if it has none.
  std::uint32_t timestamp_bits = 0;
  bool memory_budget = false;
  bool push_descriptors = false;
  /// Whether shaders can be told to keep NaNs, infinities and signed zeros.
  bool float_controls = false;
  /// Whether the driver translates to another API, as MoltenVK does.
  bool portability_subset = false;
};

}  // namespace reel::vk
