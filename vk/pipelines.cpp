#include "pipelines.hpp"

#include <array>
#include <string_view>
#include <utility>
#include <vector>

namespace reel::vk {
namespace {

/// `shader` with the execution mode SignedZeroInfNanPreserve, without which a driver may compile as if there
/// were no NaN or infinity. It is added here because a module that has it fails on devices that lack it.
std::vector<std::uint32_t> with_special_values(Shader shader) {
  constexpr std::uint32_t op_extension = 10;
  constexpr std::uint32_t op_entry_point = 15;
  constexpr std::uint32_t op_execution_mode = 16;
  constexpr std::uint32_t op_capability = 17;
  constexpr std::uint32_t preserve_capability = 4466;
  constexpr std::uint32_t preserve_mode = 4461;
  constexpr std::string_view extension = "SPV_KHR_float_controls";
  constexpr std::uint32_t extension_words = extension.size() / 4 + 1;
  constexpr std::size_t header_words = 5;

  std::vector<std::uint32_t> code(shader.begin(), shader.begin() + header_words);
  bool declared = false;
  for (Shader rest = shader.subspan(header_words); !rest.empty();) {
    const Shader instruction = rest.first(rest[0] >> 16U);
    const std::uint32_t opcode = rest[0] & 0xffffU;
    rest = rest.subspan(instruction.size());
    if (opcode != op_capability && !std::exchange(declared, true)) {
      code.insert(code.end(), {2U << 16U | op_capability, preserve_capability,
                               (1 + extension_words) << 16U | op_extension});
      const std::size_t text = code.size();
      code.resize(text + extension_words);
      for (std::size_t i = 0; i < extension.size(); ++i)
        code[text + i / 4] |= static_cast<std::uint32_t>(extension[i]) << (i % 4 * 8);
    }
    code.insert(code.end(), instruction.begin(), instruction.end());
    if (opcode == op_entry_point)
      code.insert(code.end(), {4U << 16U | op_execution_mode, instruction[2], preserve_mode, 32});
  }
  return code;
}

}  // namespace

Pipelines::Pipelines(const Context& context) : context_(context) {
  const DeviceFunctions& api = context.api;
  std::array<VkDescriptorSetLayoutBinding, binding_count> bindings{};
  for (std::uint32_t i = 0; i < binding_count; ++i)
    bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  auto set = make<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  if (context.push_descriptors) set.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
  set.bindingCount = binding_count;
  set.pBindings = bindings.data();
  set_layout_ = context.create("vkCreateDescriptorSetLayout", api.vkCreateDescriptorSetLayout, set,
                               api.vkDestroyDescriptorSetLayout);

  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_words * sizeof(std::uint32_t)};
  auto layout = make<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  layout.setLayoutCount = 1;
  layout.pSetLayouts = &set_layout_.get();
  layout.pushConstantRangeCount = 1;
  layout.pPushConstantRanges = &pushed;
  layout_ = context.create("vkCreatePipelineLayout", api.vkCreatePipelineLayout, layout,
                           api.vkDestroyPipelineLayout);
}

std::size_t Pipelines::Hash::operator()(const Variant& variant) const noexcept {
  std::size_t hash = std::hash<const Shader*>()(variant.shader);
  for (const std::uint32_t constant : variant.constants) hash = hash * 131 + constant;
  return hash;
}

VkPipeline Pipelines::get(const Variant& variant) {
  std::unique_lock lock(mutex_);
  if (const auto found = pipelines_.find(variant); found != pipelines_.end()) return found->second.get();
  lock.unlock();
  Owned<VkPipeline> pipeline = compile(variant);
  lock.lock();
  return pipelines_.try_emplace(variant, std::move(pipeline)).first->second.get();
}

Owned<VkPipeline> Pipelines::compile(const Variant& variant) const {
  const DeviceFunctions& api = context_.api;
  const Shader shader = *variant.shader;
  const std::vector<std::uint32_t> code =
      context_.float_controls ? with_special_values(shader) : std::vector(shader.begin(), shader.end());
  auto module_info = make<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  module_info.codeSize = code.size() * sizeof(std::uint32_t);
  module_info.pCode = code.data();
  const Owned<VkShaderModule> module = context_.create("vkCreateShaderModule", api.vkCreateShaderModule,
                                                       module_info, api.vkDestroyShaderModule);

  std::array<VkSpecializationMapEntry, constant_count> entries{};
  for (std::uint32_t i = 0; i < constant_count; ++i) entries[i] = {i, 4 * i, sizeof(std::uint32_t)};
  const VkSpecializationInfo constants{constant_count, entries.data(), sizeof(variant.constants),
                                       variant.constants.data()};

  auto info = make<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = module.get();
  info.stage.pName = "main";
  info.stage.pSpecializationInfo = &constants;
  info.layout = layout();
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(api.vkCreateComputePipelines(context_.device.get(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "vkCreateComputePipelines");
  return {context_.device.get(), pipeline, api.vkDestroyPipeline};
}

}  // namespace reel::vk
