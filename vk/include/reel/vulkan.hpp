#pragma once

// Reel inside a program that uses Vulkan itself: the host. This is the only header that includes Vulkan's,
// and its functions exist only in a build with Vulkan support.

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <reel/storage.hpp>
#include <reel/vulkan_device.hpp>
#include <reel/vulkan_shader.hpp>

namespace reel::vulkan {

/// The host's Vulkan objects. They must outlive the `Device` that adopts them, and so all its tensors.
struct Host {
  /// The instance.
  VkInstance instance = nullptr;
  /// The physical device of `device`.
  VkPhysicalDevice physical_device = nullptr;
  /// The logical device.
  VkDevice device = nullptr;
  /// The family of `queue`, which must be able to compute.
  std::uint32_t queue_family = 0;
  /// Where Reel submits. The host may use it too.
  VkQueue queue = nullptr;
  /// The `apiVersion` that the instance was created with: 1.1 or later.
  std::uint32_t api_version = VK_API_VERSION_1_1;
  /// What `device` was created with, read only during `adopt`. Reel uses no extension or feature that is not
  /// enabled there, and needs none.
  const VkDeviceCreateInfo* device_info = nullptr;
  /// Called before and after each use of `queue`, on whichever thread is running an op. They must not call
  /// Reel, and the host must not call Reel while it holds their lock.
  std::function<void()> lock_queue{};
  /// See `lock_queue`. It must not throw.
  std::function<void()> unlock_queue{};
  /// Other families whose queues will read Reel's buffers, which are then shared concurrently.
  std::vector<std::uint32_t> other_queue_families{};
  /// How the host finds Vulkan's functions. By default Reel asks the system's loader.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
};

/// A device that runs on the host's objects and destroys none of them. `options.index` must be empty.
REEL_API Device adopt(const Host& host, const VulkanOptions& options = {});

/// A dense tensor over a range of a buffer of the same VkDevice, without a copy. Reel never writes to it.
///
/// The buffer needs the usages STORAGE_BUFFER and TRANSFER_SRC. Shaders read 16 bytes at a time, so the
/// offset is a multiple of 16, and the range covers the elements rounded up to one. `keep_alive` is held
/// until the last tensor that uses the buffer is gone and the device has finished with it.
REEL_API Tensor borrow(const Device& device, const VkDescriptorBufferInfo& range, const TensorSpec& spec,
                       std::shared_ptr<const void> keep_alive = {});

/// Where the elements of a dense, non-empty tensor lie, for the host to read after a `signal`: as a storage,
/// vertex, index or indirect buffer, or as the source of a copy. Keep `tensor` until those reads have
/// finished, or until Reel has been told to `wait` for them.
REEL_API VkDescriptorBufferInfo buffer_of(const Tensor& tensor);

/// Makes all later work of `device` wait for a binary semaphore, whose signal must be submitted already, or
/// for a timeline semaphore to reach `value`. The wait is submitted before this returns.
REEL_API void wait(const Device& device, VkSemaphore semaphore, std::optional<std::uint64_t> value = {});

/// Submits all earlier work of `device`, and has it signal a binary semaphore, or set a timeline semaphore to
/// `value`, when it is done.
REEL_API void signal(const Device& device, VkSemaphore semaphore, std::optional<std::uint64_t> value = {});

}  // namespace reel::vulkan
