#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "dispatch.hpp"
#include "instance.hpp"

// Cooperative matrices: float16 operands, summed in float32 by a whole subgroup.
namespace reel::vk {

/// The features that the shaders need, as a chain for a device's `pNext`.
class MatrixFeatures {
 public:
  /// Each is on.
  MatrixFeatures();
  MatrixFeatures(const MatrixFeatures&) = delete;
  MatrixFeatures& operator=(const MatrixFeatures&) = delete;
  ~MatrixFeatures() = default;

  void* chain() noexcept { return &matrices_; }
  bool all_on() const noexcept;

  /// The extensions that they come with.
  static std::span<const char* const> extensions();

  /// `VkPhysicalDeviceCooperativeMatrixFeaturesKHR`, which older headers lack.
  struct Matrices {
    VkStructureType type;
    void* next;
    VkBool32 cooperative_matrix;
    VkBool32 robust_access;
  };

 private:
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups_;
  VkPhysicalDeviceShaderFloat16Int8Features halves_;
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model_;
  Matrices matrices_{};
};

/// What `device` multiplies, if it has all that the shaders need. `available` are its extensions.
std::optional<MatrixShape> find_matrix_units(const Instance& instance, VkPhysicalDevice device,
                                             const std::vector<VkExtensionProperties>& available);

/// Whether a device that was created with `info` may use them.
bool enables_matrix_units(const VkDeviceCreateInfo& info);

}  // namespace reel::vk
