#include "context.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <reel/detail/message.hpp>
#include <reel/vulkan.hpp>

#include "matrix_units.hpp"
#include "plans.hpp"
#include "shaders.hpp"

namespace reel::vk {
namespace {

using detail::fail;

Adapter choose_adapter(const Instance& instance, std::optional<int> index) {
  std::string rejected;
  const std::vector<Adapter> adapters = instance.adapters(rejected);
  if (adapters.empty()) fail<DeviceError>("vulkan", "no device will do", rejected);
  if (!index) {
    return *std::ranges::max_element(adapters, {}, [](const Adapter& adapter) {
      return std::tuple(adapter.info.is_discrete, adapter.info.is_gpu, adapter.info.memory_bytes);
    });
  }
  if (*index >= 0 && std::cmp_less(*index, adapters.size()))
    return adapters[static_cast<std::size_t>(*index)];
  std::string known;
  for (const Adapter& adapter : adapters)
    known += detail::join(
        {known.empty() ? "" : ", ", "vulkan:", adapter.info.index, " (", adapter.info.name, ")"});
  fail<DeviceError>("vulkan", "there is no device vulkan:", *index, "; this machine has ", known, rejected);
}

bool packed_by_default() {
  const std::string value = detail::platform::environment("REEL_VK_PACKED").value_or("1");
  if (value != "0" && value != "1") fail("vulkan", "REEL_VK_PACKED is '", value, "'; expected 0 or 1");
  return value == "1";
}

Adapter host_adapter(const Instance& instance, const vulkan::Host& host) {
  std::string rejected;
  const std::vector<Adapter> adapters = instance.adapters(rejected);
  const auto found = std::ranges::find(adapters, host.physical_device, &Adapter::handle);
  if (found == adapters.end())
    fail<DeviceError>("adopt", "physical_device is not among the instance's devices that will do", rejected);
  const auto families = queue_families(instance.api(), host.physical_device);
  if (host.queue_family >= families.size() ||
      (families[host.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    fail("adopt", found->info.name, " has no queue family ", host.queue_family, " that computes");
  for (const std::uint32_t family : host.other_queue_families) {
    if (family >= families.size()) fail("adopt", found->info.name, " has no queue family ", family);
  }
  return {found->handle, host.queue_family, found->info};
}

bool enabled(const vulkan::Host& host, std::string_view extension) {
  if (host.device_info == nullptr) return false;
  const std::span names(host.device_info->ppEnabledExtensionNames, host.device_info->enabledExtensionCount);
  return std::ranges::any_of(names, [&](const char* name) { return name == extension; });
}

/// 0 if the driver does not tell.
std::int64_t count_units(const Context& context, const std::vector<VkExtensionProperties>& available) {
  auto properties = make<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  const auto ask = [&](const char* extension, auto answer) {
    properties.pNext = &answer;
    if (contains(available, extension))
      context.instance.api().vkGetPhysicalDeviceProperties2(context.adapter.handle, &properties);
    return answer;
  };
  const auto nvidia = ask(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME,
                          make<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
                              VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV));
  const auto amd = ask(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME,
                       make<VkPhysicalDeviceShaderCoreProperties2AMD>(
                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD));
  return std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
}

LaunchSizes choose_sizes(const Context& context, const VulkanOptions& options, std::int64_t units) {
  LaunchSizes sizes = launch_sizes({.cooperative = context.traits.cooperative,
                                    .discrete = context.adapter.info.is_discrete,
                                    .vendor = context.properties.vendorID,
                                    .units = units});
  override_sizes(sizes, context.tuning.sizes, "REEL_VK_TUNING");
  override_sizes(sizes, options.launch_sizes, "launch_sizes");
  const VkPhysicalDeviceLimits& limits = context.properties.limits;
  sizes.tile = largest_tile(
      sizes.tile, std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
      limits.maxComputeSharedMemorySize);
  return sizes;
}

std::optional<double> choose_submission_seconds(const VulkanOptions& options, const VulkanDeviceInfo& info) {
  constexpr double gpu_seconds = 0.02;
  if (!options.submission_seconds) return info.is_gpu ? std::optional(gpu_seconds) : std::nullopt;
  if (!(*options.submission_seconds > 0))
    fail("vulkan", "submission_seconds is ", *options.submission_seconds, "; expected more than 0");
  return options.submission_seconds;
}

/// Fills in the limits, and what the device could do. Gives the extensions to enable for that.
std::vector<const char*> probe(Context& context, const VulkanOptions& options) {
  const InstanceFunctions& api = context.instance.api();
  context.tuning.extensions &= options.fast_paths;
  const Tuning& tuning = context.tuning;
  const VulkanDeviceInfo& info = context.adapter.info;
  const auto available = enumerate<VkExtensionProperties>("vkEnumerateDeviceExtensionProperties",
                                                          api.vkEnumerateDeviceExtensionProperties,
                                                          context.adapter.handle, nullptr);

  auto floats = make<VkPhysicalDeviceFloatControlsProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  auto sizes = make<VkPhysicalDeviceMaintenance3Properties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  auto properties = make<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  properties.pNext = &sizes;
  if (tuning.extensions && contains(available, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
    sizes.pNext = &floats;
  auto subgroups =
      make<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  subgroups.pNext = std::exchange(properties.pNext, &subgroups);
#ifdef VK_KHR_maintenance4
  auto buffers = make<VkPhysicalDeviceMaintenance4PropertiesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR);
  if (contains(available, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
    buffers.pNext = std::exchange(properties.pNext, &buffers);
#endif
  api.vkGetPhysicalDeviceProperties2(context.adapter.handle, &properties);
  api.vkGetPhysicalDeviceMemoryProperties(context.adapter.handle, &context.memory);
  context.properties = properties.properties;
  const VkPhysicalDeviceLimits& limits = context.properties.limits;
#ifdef VK_KHR_maintenance4
  // Each allocation is one buffer, and some drivers allow smaller buffers than allocations.
  if (buffers.maxBufferSize != 0)
    sizes.maxMemoryAllocationSize = std::min(sizes.maxMemoryAllocationSize, buffers.maxBufferSize);
#endif

  // Shaders count bytes and elements in 31 bits.
  constexpr std::int64_t addressable = (std::int64_t{1} << 31U) - alignment;
  context.traits.max_binding_bytes =
      std::min({std::int64_t{limits.maxStorageBufferRange}, addressable, tuning.max_binding_bytes});
  context.traits.packed = options.packed ? *options.packed : packed_by_default();
  context.traits.cooperative = tuning.cooperative.value_or(info.is_gpu);
  context.traits.subgroups = tuning.extensions &&
                             (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                             (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  context.traits.sizes = choose_sizes(context, options, count_units(context, available));
  context.submission_seconds = choose_submission_seconds(options, info);
  context.timestamp_bits =
      queue_families(api, context.adapter.handle)[context.adapter.queue_family].timestampValidBits;
  // Asking the physical device needs no extension to be enabled.
  context.memory_budget = tuning.extensions && contains(available, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  context.max_allocation_bytes =
      static_cast<std::int64_t>(std::min<VkDeviceSize>(sizes.maxMemoryAllocationSize, Tuning::unlimited));
  context.max_groups = std::min(std::int64_t{limits.maxComputeWorkGroupCount[0]}, tuning.max_groups);
  context.max_submission_cost =
      std::min(std::int64_t{1} << (info.is_discrete ? 38U : 36U), tuning.max_submission_cost);
  context.push_descriptors = tuning.extensions && contains(available, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
  context.float_controls = floats.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE;
  if (spirv::has_matrix_shaders && context.float_controls && context.traits.cooperative)
    context.traits.matrix_units = find_matrix_units(context.instance, context.adapter.handle, available);

  std::vector<const char*> extensions;
  if (context.traits.matrix_units)
    std::ranges::copy(MatrixFeatures::extensions(), std::back_inserter(extensions));
  if (context.push_descriptors) extensions.push_back(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
  if (context.float_controls) extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  constexpr const char* portability = "VK_KHR_portability_subset";  // It must be enabled wherever it exists.
  context.portability_subset = contains(available, portability);
  if (context.portability_subset) extensions.push_back(portability);
  return extensions;
}

}  // namespace

Context::Context(const VulkanOptions& options, Tuning knobs)
    : tuning(std::move(knobs)),
      opening_mode(tuning.gpu_arithmetic
                       ? std::make_optional<detail::FloatMode>(detail::FloatMode::Denormals::flush)
                       : std::nullopt),
      instance(tuning.loader),
      adapter(choose_adapter(instance, options.index)),
      name(detail::join({"vulkan:", adapter.info.index})) {
  const std::vector<const char*> extensions = probe(*this, options);

  const float priority = 0.5F;
  auto queue_info = make<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue_info.queueFamilyIndex = adapter.queue_family;
  queue_info.queueCount = 1;
  queue_info.pQueuePriorities = &priority;
  auto info = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  MatrixFeatures matrix_features;
  if (traits.matrix_units) info.pNext = matrix_features.chain();
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue_info;
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  VkDevice handle = nullptr;
  check(instance.api().vkCreateDevice(adapter.handle, &info, nullptr, &handle), "vkCreateDevice");
  api.load(instance.api().vkGetDeviceProcAddr, handle);
  device = {handle, {api.vkDestroyDevice}};
  api.vkGetDeviceQueue(handle, adapter.queue_family, 0, &queue);
  opening_mode.reset();
  if (tuning.divert) traits.matrix_units = tuning.matrix_units;
}

Context::Context(const vulkan::Host& host, const VulkanOptions& options, Tuning knobs)
    : tuning(std::move(knobs)),
      instance(host.instance, host.get_instance_proc_addr),
      adapter(host_adapter(instance, host)),
      name(detail::join({"vulkan:", adapter.info.index})),
      device(host.device, {nullptr}),
      queue(host.queue),
      lock_queue(host.lock_queue),
      unlock_queue(host.unlock_queue) {
  probe(*this, options);
  push_descriptors = push_descriptors && enabled(host, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
  float_controls =
      float_controls && (enabled(host, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME) ||
                         std::min(host.api_version, properties.apiVersion) >= VK_API_VERSION_1_2);
  if (!float_controls || host.device_info == nullptr || !enables_matrix_units(*host.device_info))
    traits.matrix_units.reset();
  api.load(instance.api().vkGetDeviceProcAddr, host.device);

  std::set families(host.other_queue_families.begin(), host.other_queue_families.end());
  families.insert(host.queue_family);
  if (families.size() > 1) sharing_families.assign(families.begin(), families.end());
}

VkPhysicalDeviceMemoryProperties Context::available_memory() const {
  if (!memory_budget) return memory;
  auto budget = make<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  auto now = make<VkPhysicalDeviceMemoryProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  now.pNext = &budget;
  instance.api().vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &now);
  for (std::uint32_t i = 0; i < memory.memoryHeapCount; ++i)
    now.memoryProperties.memoryHeaps[i].size =
        budget.heapBudget[i] - std::min(budget.heapUsage[i], budget.heapBudget[i]);
  return now.memoryProperties;
}

void Context::submit(const VkSubmitInfo& info, VkFence fence) const {
  if (lock_queue) lock_queue();
  const VkResult result = api.vkQueueSubmit(queue, 1, &info, fence);
  if (unlock_queue) unlock_queue();
  check(result, "vkQueueSubmit");
}

}  // namespace reel::vk
