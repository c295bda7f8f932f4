// Usage: reel-spills NAME.spv...
//
// Prints the registers and spills of each pipeline of reel-bench's workloads on an AMD GPU, and fails if one
// spills. RADV's null device compiles for a GPU that is not there but cannot allocate memory, so the
// workloads name their pipelines on lavapipe, as a GPU would choose them. `./dev spills` sets up both
// drivers.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include <reel/default_device.hpp>
#include <reel/vulkan.hpp>

#include "../bench/workload.hpp"
#include "pipelines.hpp"

namespace reel::vk {
namespace {

Adapter adapter_named(const Instance& instance, const std::string& part) {
  std::string rejected;
  for (const Adapter& adapter : instance.adapters(rejected)) {
    if (adapter.info.name.find(part) != std::string::npos) return adapter;
  }
  throw DeviceError("no device has '" + part + "' in its name" + rejected);
}

std::vector<Variant> variants_of_workloads(int index) {
  std::vector<Variant> variants;
  const auto note = [&](const Variant& variant) {
    if (std::ranges::find(variants, variant) == variants.end()) variants.push_back(variant);
  };
  const DeviceScope scope(make_device({.index = index}, {.cooperative = true, .divert = note}));
  for (const bench::NamedWorkload& named : bench::workloads()) {
    const bench::Workload workload = named.make(bench::Inputs(std::nullopt));
    for (int step = 0; step < 2; ++step) {
      std::vector<Tensor> results;
      workload.step(results);
    }
  }
  return variants;
}

/// The shader's name, and each constant that is not zero.
std::string describe(const Variant& variant, const std::map<std::string, std::string>& names) {
  std::string text =
      names.at({reinterpret_cast<const char*>(variant.shader->data()), variant.shader->size_bytes()});
  for (std::size_t id = 0; id < constant_count; ++id) {
    if (variant.constants[id] != 0)
      text += " " + std::to_string(id) + "=" + std::to_string(variant.constants[id]);
  }
  return text;
}

std::unique_ptr<VkDevice_T, Context::DestroyDevice> open_with_statistics(const Instance& instance,
                                                                         const Adapter& adapter) {
  const std::array extensions{VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
                              VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
                              VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME};
  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR feature{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, adapter.queue_family, 1, &priority};
  auto info = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.pNext = &feature;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  VkDevice device = nullptr;
  check(instance.api().vkCreateDevice(adapter.handle, &info, nullptr, &device), "vkCreateDevice");
  return {
      device,
      {reinterpret_cast<PFN_vkDestroyDevice>(instance.api().vkGetDeviceProcAddr(device, "vkDestroyDevice"))}};
}

std::map<std::string, std::uint64_t> statistics(const Context& context, VkPipeline pipeline) {
  constexpr const char* call = "vkGetPipelineExecutableStatisticsKHR";
  VkDevice device = context.device.get();
  const auto get = reinterpret_cast<PFN_vkGetPipelineExecutableStatisticsKHR>(
      context.instance.api().vkGetDeviceProcAddr(device, call));
  const VkPipelineExecutableInfoKHR info{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline,
                                         0};
  std::uint32_t count = 0;
  check(get(device, &info, &count, nullptr), call);
  std::vector items(
      count, make<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR));
  check(get(device, &info, &count, items.data()), call);
  std::map<std::string, std::uint64_t> values;
  for (const VkPipelineExecutableStatisticKHR& item : items) values[item.name] = item.value.u64;
  return values;
}

int print_table(const std::map<std::string, std::string>& names) {
  const Instance instance({});
  const std::vector<Variant> variants = variants_of_workloads(adapter_named(instance, "llvmpipe").info.index);
  const Adapter adapter = adapter_named(instance, "RADV");
  const auto device = open_with_statistics(instance, adapter);
  Context context({.instance = instance.handle(),
                   .physical_device = adapter.handle,
                   .device = device.get(),
                   .queue_family = adapter.queue_family},
                  {}, {});
  context.push_descriptors = context.float_controls = true;
  Pipelines pipelines(context, {});

  const std::array<std::string, 7> columns{"VGPRs",        "SGPRs",    "Spilled VGPRs",     "Spilled SGPRs",
                                           "Scratch size", "LDS size", "Subgroups per SIMD"};
  std::cout << adapter.info.name << '\n';
  for (const std::string& column : columns) std::cout << column << "  ";
  std::cout << "shader and constants\n";
  std::map<std::string, const Variant*> sorted;
  for (const Variant& variant : variants) sorted[describe(variant, names)] = &variant;
  int spilling = 0;
  for (const auto& [name, variant] : sorted) {
    const auto values =
        statistics(context, pipelines.compile(*variant, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR).get());
    for (const std::string& column : columns)
      std::cout << std::setw(static_cast<int>(column.size())) << values.at(column) << "  ";
    std::cout << name << '\n';
    if (values.at("Spilled VGPRs") + values.at("Spilled SGPRs") + values.at("Scratch size") > 0) ++spilling;
  }
  std::cout << spilling << " of " << sorted.size() << " pipelines spill\n";
  return spilling > 0 ? 1 : 0;
}

}  // namespace
}  // namespace reel::vk

int main(int argc, char** argv) try {
  std::map<std::string, std::string> names;  // By code: an embedded shader has no name.
  for (const std::filesystem::path path : std::span(argv, argc).subspan(1)) {
    std::ifstream file(path, std::ios::binary);
    names[{std::istreambuf_iterator<char>(file), {}}] = path.stem().string();
  }
  return reel::vk::print_table(names);
} catch (const std::exception& error) {
  std::cerr << "reel-spills: " << error.what() << '\n';
  return 2;
}
