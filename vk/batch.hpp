#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "buffer.hpp"
#include "pipelines.hpp"
#include "timestamps.hpp"

namespace reel::vk {

/// A region for each binding. A null buffer marks one that the shader does not declare.
using Regions = std::array<Region, binding_count>;

/// A host's semaphore, if the handle is not null. One with a value is a timeline.
struct Semaphore {
  VkSemaphore handle = VK_NULL_HANDLE;
  std::optional<std::uint64_t> value{};
};

/// One submission: a command buffer with its fence and descriptor sets. It goes from idle to recording to in
/// flight, and round again without allocating.
class Batch {
 public:
  /// The most commands that one holds.
  static constexpr int capacity = 512;

  Batch(const Context& context, const Pipelines& pipelines);

  bool recording() const noexcept { return state_ == State::recording; }
  bool in_flight() const noexcept { return state_ == State::in_flight; }
  /// The dispatches and copies recorded since `begin`.
  int commands() const noexcept { return commands_; }

  void begin();
  /// Orders every earlier command of the queue before every later one.
  void barrier();
  void copy(const Region& from, const Region& to);
  void clear(const Region& region);
  void timestamp(const Timestamps& timestamps, Timestamps::Query query);
  /// `pushed` has `pushed_words` words. The spill binding is always given.
  void dispatch(VkPipeline pipeline, const Regions& regions, const std::uint32_t* pushed,
                std::int64_t groups);
  /// What it writes is visible to the host once it is done.
  void submit(const Semaphore& wait, const Semaphore& signal);

  /// Whether it is not in flight any more. Does not wait.
  bool done();
  void wait();
  /// Waits for a submitted batch and changes nothing, so any thread may call it until the next `begin`.
  void wait_for_fence() const;
  /// How long the device took over it, once it is done. Absent unless the context has an aim for that.
  std::optional<double> seconds() const;

 private:
  enum class State : std::uint8_t { idle, recording, in_flight };

  void barrier(VkPipelineStageFlags stages, VkAccessFlags access);
  void bind(const Regions& regions);

  const Context& context_;
  const Pipelines& pipelines_;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer buffer_ = nullptr;
  Owned<VkFence> fence_;
  std::optional<Timestamps> timestamps_;
  /// Without push descriptors, command i rewrites set i.
  Owned<VkDescriptorPool> descriptor_pool_;
  std::vector<VkDescriptorSet> sets_;
  State state_ = State::idle;
  int commands_ = 0;
  VkPipeline bound_ = VK_NULL_HANDLE;
};

}  // namespace reel::vk
