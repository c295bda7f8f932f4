// Usage: reel-spills NAME.spv...
//
// Compiles the pipelines of reel-bench's workloads for a GPU that need not be there, and prints a JSON line
// with each one's statistics and assembly. Such a driver runs nothing, so the workloads name their pipelines
// on lavapipe, as that GPU would choose them. spills.py sets up both drivers, and reads the lines.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <reel/default_device.hpp>
#include <reel/precision.hpp>
#include <reel/vulkan.hpp>

#include "../bench/workload.hpp"
#include "matrix_units.hpp"
#include "pipelines.hpp"

namespace reel::vk {
namespace {

Adapter first_adapter(const Instance& instance, bool is_gpu) {
  std::string rejected;
  for (const Adapter& adapter : instance.adapters(rejected)) {
    if (adapter.info.is_gpu == is_gpu) return adapter;
  }
  throw DeviceError(std::string(is_gpu ? "there is no GPU" : "there is no software driver") + rejected);
}

std::vector<Variant> variants_of_workloads(int index, const Traits& traits) {
  std::vector<Variant> variants;
  const auto note = [&](const Variant& variant) {
    if (std::ranges::find(variants, variant) == variants.end()) variants.push_back(variant);
  };
  const DeviceScope scope(
      make_device({.index = index, .launch_sizes = to_text(traits.sizes)},
                  {.cooperative = true, .divert = note, .matrix_units = traits.matrix_units}));
  for (const bench::NamedWorkload& named : bench::all_workloads()) {
    // It is in float64, so it runs on the CPU, which would refuse the matrices that no shader has filled.
    if (named.name == "gaussian_process") continue;
    const bench::Workload workload = named.make(bench::Inputs(std::nullopt));
    for (const Precision level : {Precision::standard, Precision::standard, Precision::float16}) {
      const PrecisionScope precision(level);
      std::vector<Tensor> results;
      workload.step(results);
    }
  }
  return variants;
}

/// A device whose pipelines have statistics, and the context that borrows it.
class Target {
 public:
  Target(const Instance& instance, const Adapter& adapter) {
    std::vector extensions{VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
                           VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
                           VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME};
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR feature{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, nullptr, VK_TRUE};
    MatrixFeatures matrices;
    const auto available = enumerate<VkExtensionProperties>(
        "vkEnumerateDeviceExtensionProperties", instance.api().vkEnumerateDeviceExtensionProperties,
        adapter.handle, nullptr);
    if (find_matrix_units(instance, adapter.handle, available)) {
      feature.pNext = matrices.chain();
      std::ranges::copy(MatrixFeatures::extensions(), std::back_inserter(extensions));
    }
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, adapter.queue_family, 1, &priority};
    auto info = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    info.pNext = &feature;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    VkDevice device = nullptr;
    check(instance.api().vkCreateDevice(adapter.handle, &info, nullptr, &device), "vkCreateDevice");
    device_ = {device,
               {reinterpret_cast<PFN_vkDestroyDevice>(
                   instance.api().vkGetDeviceProcAddr(device, "vkDestroyDevice"))}};
    const vulkan::Host host{.instance = instance.handle(),
                            .physical_device = adapter.handle,
                            .device = device,
                            .queue_family = adapter.queue_family,
                            .device_info = &info};
    context_ = std::make_unique<Context>(host, VulkanOptions(), Tuning::from_environment());
  }

  const Context& context() const { return *context_; }

 private:
  std::unique_ptr<VkDevice_T, Context::DestroyDevice> device_;
  std::unique_ptr<Context> context_;
};

/// What the driver tells of a pipeline through the function `call`, once `prepare` has seen the items' sizes.
template <class Function, class Item, class Prepare>
std::vector<Item> ask(const Context& context, VkPipeline pipeline, const char* call, const Item& blank,
                      const Prepare& prepare) {
  VkDevice device = context.device.get();
  const auto get = reinterpret_cast<Function>(context.instance.api().vkGetDeviceProcAddr(device, call));
  const VkPipelineExecutableInfoKHR info{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline,
                                         0};
  std::uint32_t count = 0;
  check(get(device, &info, &count, nullptr), call);
  std::vector items(count, blank);
  check(get(device, &info, &count, items.data()), call);
  std::ranges::for_each(items, prepare);
  check(get(device, &info, &count, items.data()), call);
  return items;
}

std::map<std::string, std::uint64_t> statistics(const Context& context, VkPipeline pipeline) {
  std::map<std::string, std::uint64_t> values;
  for (const auto& item : ask<PFN_vkGetPipelineExecutableStatisticsKHR>(
           context, pipeline, "vkGetPipelineExecutableStatisticsKHR",
           make<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR),
           [](auto&) {})) {
    if (item.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) values[item.name] = item.value.u64;
  }
  return values;
}

/// Empty if the driver gives none under that name.
std::string assembly(const Context& context, VkPipeline pipeline) {
  using Item = VkPipelineExecutableInternalRepresentationKHR;
  std::string text;
  ask<PFN_vkGetPipelineExecutableInternalRepresentationsKHR>(
      context, pipeline, "vkGetPipelineExecutableInternalRepresentationsKHR",
      make<Item>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR), [&](Item& item) {
        if (std::string(item.name) != "Assembly" && std::string(item.name) != "NAK assembly") return;
        text.resize(item.dataSize);
        item.pData = text.data();
      });
  return text.substr(0, text.find('\0'));
}

void print_pipelines(const std::map<std::string, std::string>& names) {
  const Instance instance({});
  const Adapter adapter = first_adapter(instance, true);
  const Target target(instance, adapter);
  const Context& context = target.context();
  Pipelines pipelines(context, {});
  std::cout << nlohmann::json{{"device", adapter.info.name}, {"sizes", to_text(context.traits.sizes)}}
            << '\n';
  for (const Variant& variant :
       variants_of_workloads(first_adapter(instance, false).info.index, context.traits)) {
    const std::string& name =
        names.at({reinterpret_cast<const char*>(variant.shader->data()), variant.shader->size_bytes()});
    // Disassembling takes longer than compiling.
    const bool is_product =
        name.starts_with("matmul") || name.starts_with("conv") || name.ends_with("_matrices");
    const auto pipeline = pipelines.compile(
        variant, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                     (is_product ? VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR : 0));
    std::cout << nlohmann::json{{"shader", name},
                                {"constants", variant.constants},
                                {"statistics", statistics(context, pipeline.get())},
                                {"assembly", is_product ? assembly(context, pipeline.get()) : ""}}
              << '\n';
  }
}

}  // namespace
}  // namespace reel::vk

int main(int argc, char** argv) try {
  std::map<std::string, std::string> names;  // By code: an embedded shader has no name.
  for (const std::filesystem::path path : std::span(argv, argc).subspan(1)) {
    std::ifstream file(path, std::ios::binary);
    names[{std::istreambuf_iterator<char>(file), {}}] = path.stem().string();
  }
  reel::vk::print_pipelines(names);
} catch (const std::exception& error) {
  std::cerr << "reel-spills: " << error.what() << '\n';
  return 2;
}
