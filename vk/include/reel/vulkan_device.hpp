#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <reel/device.hpp>

namespace reel {

/// A Vulkan device that Reel can run on.
struct VulkanDeviceInfo {
  /// Its place in `vulkan_devices()`: the N of "vulkan:N".
  int index = 0;
  /// What its driver calls it.
  std::string name{};
  /// The size of its largest heap of device memory.
  std::int64_t memory_bytes = 0;
  /// False for a driver that computes on the CPU, such as lavapipe or SwiftShader.
  bool is_gpu = false;
  /// Whether it is a GPU with memory of its own.
  bool is_discrete = false;
};

/// The devices with Vulkan 1.1 and a compute queue, in the loader's order. Empty if there is no loader or no
/// driver, or if Reel was built without Vulkan; `make_vulkan_device` says which.
REEL_API std::vector<VulkanDeviceInfo> vulkan_devices();

/// How `make_vulkan_device` opens a device.
struct VulkanOptions {
  /// Which of `vulkan_devices()`. By default the best: a discrete GPU, else any GPU, else a software driver.
  std::optional<int> index{};
  /// Whether shaders move four elements at a time where the layout allows. Results are the same either way.
  /// By default `REEL_VK_PACKED` (0 or 1) decides, and without it they do.
  std::optional<bool> packed{};
  /// What `vulkan_pipeline_cache` gave in an earlier run, to spare compiling shaders again. It is ignored if
  /// it is damaged, or from another device or driver.
  std::vector<std::byte> pipeline_cache{};
  /// Whether to use subgroup operations, push descriptors and float controls where the device has them. Turn
  /// it off to get round a fault in a driver.
  bool fast_paths = true;
  /// How long the device should take over one submission, during which a renderer's frames wait. Reel starts
  /// with little work in each, and adapts to the times that it measures. By default it aims at 0.02 seconds
  /// on a GPU, and sets no aim for a software driver.
  std::optional<double> submission_seconds{};
  /// Overrides the tiles, split depths and thread counts that Reel picks for the device. It is a row that
  /// tuning with gpu-check has printed, or a part of one, such as "tile=8192,part_depth=64".
  std::string launch_sizes{};
};

/// Opens a new device named "vulkan:N", with memory and a queue of its own. Throws `DeviceError`, saying what
/// is missing: Vulkan support in this build, the loader, a driver, or a device with that index.
REEL_API Device make_vulkan_device(const VulkanOptions& options = {});

/// The shaders that `device` has compiled, for `VulkanOptions::pipeline_cache`. Empty if it is not a Vulkan
/// device.
REEL_API std::vector<std::byte> vulkan_pipeline_cache(const Device& device);

}  // namespace reel
