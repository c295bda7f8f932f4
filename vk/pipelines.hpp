#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>

#include "context.hpp"

namespace reel::vk {

/// The one pipeline layout, and the pipelines, which are compiled when first asked for.
class Pipelines {
 public:
  explicit Pipelines(const Context& context);

  VkDescriptorSetLayout set_layout() const noexcept { return set_layout_.get(); }
  VkPipelineLayout layout() const noexcept { return layout_.get(); }

  /// The pipeline of `variant`. While one thread compiles, others can get those that are ready.
  VkPipeline get(const Variant& variant);

 private:
  struct Hash {
    std::size_t operator()(const Variant& variant) const noexcept;
  };

  Owned<VkPipeline> compile(const Variant& variant) const;

  const Context& context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::mutex mutex_;
  std::unordered_map<Variant, Owned<VkPipeline>, Hash> pipelines_;
};

}  // namespace reel::vk
