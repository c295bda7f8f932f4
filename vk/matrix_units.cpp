#include "matrix_units.hpp"

#include <algorithm>
#include <array>

#include "plans.hpp"

namespace reel::vk {
namespace {

// From VK_KHR_cooperative_matrix, which older headers lack.
constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";
constexpr auto matrix_features_type = static_cast<VkStructureType>(1000506000);
constexpr auto matrix_properties_type = static_cast<VkStructureType>(1000506001);
constexpr std::uint32_t float16_component = 0;
constexpr std::uint32_t float32_component = 1;
constexpr std::uint32_t subgroup_scope = 3;

struct MatrixProperties {
  VkStructureType type = matrix_properties_type;
  void* next = nullptr;
  std::uint32_t m = 0, n = 0, k = 0;
  std::uint32_t a = 0, b = 0, c = 0, result = 0;
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = 0;
};
using ListMatrices = VkResult(VKAPI_PTR*)(VkPhysicalDevice, std::uint32_t*, MatrixProperties*);

constexpr std::array needed_extensions{matrix_extension, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
                                       VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
                                       VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};

/// A shape with only its subgroups filled in. Absent if their size cannot be known, or the limits do not do.
std::optional<MatrixShape> choose_subgroups(const Instance& instance, VkPhysicalDevice device) {
  constexpr std::uint32_t least_shared_bytes = 32768;
  auto floats = make<VkPhysicalDeviceFloatControlsProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  auto control = make<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  auto subgroups =
      make<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  auto properties = make<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  properties.pNext = &subgroups;
  subgroups.pNext = &control;
  control.pNext = &floats;
  instance.api().vkGetPhysicalDeviceProperties2(device, &properties);
  // The matrix instructions of AMD's RDNA are at their best in subgroups of 32, though its default is 64.
  constexpr std::uint32_t preferred_size = 32;
  const std::uint32_t size =
      std::max(std::min(subgroups.subgroupSize, preferred_size), control.minSubgroupSize);
  const bool varies = control.minSubgroupSize != control.maxSubgroupSize;
  // Rounding towards zero would hide the overflows that loss scaling looks for.
  const bool suits = floats.shaderRoundingModeRTEFloat16 == VK_TRUE &&
                     (!varies || (control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) &&
                     size * std::int64_t{control.maxComputeWorkgroupSubgroups} >= group_size &&
                     properties.properties.limits.maxComputeSharedMemorySize >= least_shared_bytes;
  return suits ? std::optional(MatrixShape{.subgroup_size = size, .size_varies = varies}) : std::nullopt;
}

/// The structure of that type in the chain from `next` on, or null.
template <class Structure>
const Structure* find_in_chain(const void* next, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Structure*>(link);
}

}  // namespace

MatrixFeatures::MatrixFeatures()
    : subgroups_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT, nullptr, VK_TRUE,
                 VK_TRUE},
      halves_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, &subgroups_, VK_TRUE, VK_FALSE},
      // With the memory model on, the atomics of the other shaders need its device scope.
      memory_model_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, &halves_, VK_TRUE,
                    VK_TRUE, VK_FALSE},
      matrices_{matrix_features_type, &memory_model_, VK_TRUE, VK_FALSE} {}

bool MatrixFeatures::all_on() const noexcept {
  return (matrices_.cooperative_matrix & memory_model_.vulkanMemoryModel &
          memory_model_.vulkanMemoryModelDeviceScope & halves_.shaderFloat16 &
          subgroups_.subgroupSizeControl & subgroups_.computeFullSubgroups) == VK_TRUE;
}

std::span<const char* const> MatrixFeatures::extensions() { return needed_extensions; }

std::optional<MatrixShape> find_matrix_units(const Instance& instance, VkPhysicalDevice device,
                                             const std::vector<VkExtensionProperties>& available) {
  if (!std::ranges::all_of(needed_extensions, [&](const char* name) { return contains(available, name); }))
    return {};
  MatrixFeatures offered;
  auto features = make<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  features.pNext = offered.chain();
  instance.api().vkGetPhysicalDeviceFeatures2(device, &features);
  const std::optional<MatrixShape> subgroups = choose_subgroups(instance, device);
  constexpr const char* call = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
  const auto list = reinterpret_cast<ListMatrices>(instance.function(call));
  if (!offered.all_on() || !subgroups || list == nullptr) return {};

  std::optional<MatrixShape> best;
  for (const MatrixProperties& p : enumerate<MatrixProperties>(call, list, device)) {
    const bool has_types = p.a == float16_component && p.b == float16_component && p.c == float32_component &&
                           p.result == float32_component && p.scope == subgroup_scope;
    const MatrixShape shape{p.m, p.n, p.k, subgroups->subgroup_size, subgroups->size_varies};
    // Lines of shared memory are aligned for sides of 8 and 16.
    const auto suits = [](std::int64_t side) { return side == stage_depth || 2 * side == stage_depth; };
    if (has_types && suits(shape.m) && suits(shape.n) && suits(shape.k) &&
        (!best || shape.m * shape.n * shape.k > best->m * best->n * best->k))
      best = shape;
  }
  return best;
}

bool enables_matrix_units(const VkDeviceCreateInfo& info) {
  // A feature is enabled either by its own structure or by that of its version of Vulkan.
  const auto is_on = [&]<class Structure>(VkStructureType type, VkBool32 Structure::* feature) {
    const auto* found = find_in_chain<Structure>(info.pNext, type);
    return found != nullptr && found->*feature == VK_TRUE;
  };
  constexpr VkStructureType version_2 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  constexpr VkStructureType version_3 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
  constexpr VkStructureType control = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT;
  using Control = VkPhysicalDeviceSubgroupSizeControlFeaturesEXT;
  const bool memory_model = is_on(version_2, &VkPhysicalDeviceVulkan12Features::vulkanMemoryModel) ||
                            is_on(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
                                  &VkPhysicalDeviceVulkanMemoryModelFeatures::vulkanMemoryModel);
  const bool halves = is_on(version_2, &VkPhysicalDeviceVulkan12Features::shaderFloat16) ||
                      is_on(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
                            &VkPhysicalDeviceShaderFloat16Int8Features::shaderFloat16);
  const bool subgroups =
      (is_on(version_3, &VkPhysicalDeviceVulkan13Features::subgroupSizeControl) &&
       is_on(version_3, &VkPhysicalDeviceVulkan13Features::computeFullSubgroups)) ||
      (is_on(control, &Control::subgroupSizeControl) && is_on(control, &Control::computeFullSubgroups));
  return memory_model && halves && subgroups &&
         is_on(matrix_features_type, &MatrixFeatures::Matrices::cooperative_matrix);
}

}  // namespace reel::vk
