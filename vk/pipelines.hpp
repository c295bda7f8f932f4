#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "context.hpp"

namespace reel::vk {

/// A copy of a user's shader. It is compiled as it is, with its own values for its constants.
struct UserShader {
  std::vector<std::uint32_t> words;
  Shader shader;
  /// One more than the highest binding that it declares.
  std::size_t bindings = 0;
};

/// The one pipeline layout, and the pipelines, which are compiled when first asked for.
class Pipelines {
 public:
  /// `cache` is what `cache()` gave, or anything else, which is ignored.
  Pipelines(const Context& context, std::span<const std::byte> cache);

  VkDescriptorSetLayout set_layout() const noexcept { return set_layout_.get(); }
  VkPipelineLayout layout() const noexcept { return layout_.get(); }

  /// The pipeline of `variant`. While one thread compiles, others can get those that are ready.
  VkPipeline get(const Variant& variant);
  /// How many `get` has compiled.
  std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  /// A pipeline that is not kept.
  Owned<VkPipeline> compile(const Variant& variant, VkPipelineCreateFlags flags = 0);

  /// The one lasting copy of this code. Throws under the name `op` if it cannot run with Reel's layout.
  const UserShader& intern(Shader code, std::string_view op);

  /// The driver's pipeline cache, sealed.
  std::vector<std::byte> cache() const;

 private:
  struct Hash {
    std::size_t operator()(const Variant& variant) const noexcept;
  };

  const Context& context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::atomic<std::size_t> size_{0};
  std::mutex mutex_;
  std::list<UserShader> user_shaders_;
  std::unordered_map<Variant, Owned<VkPipeline>, Hash> pipelines_;
};

}  // namespace reel::vk
