#include "pipelines.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "module.hpp"
#include "pipeline_cache.hpp"

namespace reel::vk {

Pipelines::Pipelines(const Context& context, std::span<const std::byte> cache) : context_(context) {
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

  const std::span<const std::byte> data = unseal(context.properties, cache);
  auto cache_info = make<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
  cache_info.initialDataSize = data.size();
  cache_info.pInitialData = data.data();
  cache_ = context.create("vkCreatePipelineCache", api.vkCreatePipelineCache, cache_info,
                          api.vkDestroyPipelineCache);
}

std::vector<std::byte> Pipelines::cache() const {
  const auto get = [&](std::size_t& bytes, void* to) {
    check(context_.api.vkGetPipelineCacheData(context_.device.get(), cache_.get(), &bytes, to),
          "vkGetPipelineCacheData");
  };
  std::size_t bytes = 0;
  get(bytes, nullptr);
  std::vector<std::byte> data(bytes);
  get(bytes, data.data());  // If the cache has grown meanwhile, this is a valid part of it.
  return seal(context_.properties, {data.data(), bytes});
}

const UserShader& Pipelines::intern(Shader code, std::string_view op) {
  const std::scoped_lock lock(mutex_);
  for (const UserShader& known : user_shaders_) {
    if (std::ranges::equal(known.words, code)) return known;
  }
  const std::size_t bindings = declared_bindings(code, op);
  UserShader& copy = user_shaders_.emplace_back(UserShader{{code.begin(), code.end()}, {}, bindings});
  copy.shader = copy.words;
  return copy;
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
  size_.fetch_add(1, std::memory_order_relaxed);
  lock.lock();
  return pipelines_.try_emplace(variant, std::move(pipeline)).first->second.get();
}

Owned<VkPipeline> Pipelines::compile(const Variant& variant, VkPipelineCreateFlags flags) {
  std::unique_lock lock(mutex_);
  const bool built_in = std::ranges::none_of(
      user_shaders_, [&](const UserShader& user) { return &user.shader == variant.shader; });
  lock.unlock();
  const DeviceFunctions& api = context_.api;
  const Shader shader = *variant.shader;
  std::vector<std::uint32_t> code = built_in && context_.float_controls
                                        ? with_special_values(shader)
                                        : std::vector(shader.begin(), shader.end());
  // Older versions of MoltenVK silently keep the default of any constant that sizes an array.
  if (built_in && context_.portability_subset) code = with_defaults(code, variant.constants);
  if (built_in && context_.portability_subset && context_.float_controls) code = without_precise(code);
  if (built_in && context_.tuning.gpu_arithmetic) code = with_reciprocals(code);
  if (built_in && context_.tuning.checks_bounds) code = with_bounds_checks(code);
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
  info.stage.pSpecializationInfo = built_in ? &constants : nullptr;
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroups{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT, nullptr,
      variant.subgroup_size};
  if (variant.subgroup_size != 0) {
    if (context_.traits.matrix_units.value_or(MatrixShape()).size_varies) info.stage.pNext = &subgroups;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  }
  info.flags = flags;
  info.layout = layout();
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(api.vkCreateComputePipelines(context_.device.get(), cache_.get(), 1, &info, nullptr, &pipeline),
        "vkCreateComputePipelines");
  return {context_.device.get(), pipeline, api.vkDestroyPipeline};
}

}  // namespace reel::vk
