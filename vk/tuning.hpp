#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include <reel/vulkan_device.hpp>

#include "dispatch.hpp"

namespace reel::vk {

/// Knobs that make one driver behave like many: they lower limits, pick another device's code paths and
/// inject failures. They serve the tests, and are not promised.
struct Tuning {
  static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

  /// The loader's file name, if not the system's.
  std::string loader{};
  /// Whether shaders share work within a group, as suits a GPU. By default the device's type decides.
  std::optional<bool> cooperative{};
  /// Whether to use what the device has beyond the baseline: push descriptors, float controls and subgroups.
  bool extensions = true;
  /// Whether to treat all mapped memory as not coherent, and so to map no tensor.
  bool always_flush = false;
  /// Whether to make a software driver divide by way of the reciprocal and flush denormals, as GPUs do.
  bool gpu_arithmetic = false;
  /// Whether shaders report an access beyond a binding, which a software driver would let pass.
  bool checks_bounds = false;
  /// Entries of `LaunchSizes`, which those of the options override.
  std::string sizes{};

  /// These lower the device's limits, and never raise them.
  std::int64_t max_binding_bytes = unlimited;
  std::int64_t max_groups = unlimited;
  std::int64_t max_submission_cost = unlimited;
  /// The longest transfer in one submission: a multiple of 256.
  std::int64_t staging_bytes = std::int64_t{64} << 20U;

  /// The device is out of memory beyond this many bytes.
  std::int64_t memory_bytes = unlimited;
  /// The device is lost after this many submissions.
  std::int64_t submits_until_lost = unlimited;
  /// If set, it is told of each shader, and none runs.
  std::function<void(const Variant&)> divert{};
  /// With `divert`, the matrix units to plan for.
  std::optional<MatrixShape> matrix_units{};

  /// What `REEL_VK_TUNING` asks for.
  static Tuning from_environment();
};

/// `make_vulkan_device`, tuned.
Device make_device(const VulkanOptions& options, const Tuning& tuning);

}  // namespace reel::vk
