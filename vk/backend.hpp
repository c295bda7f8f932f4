#pragma once

#include <memory>

#include <reel/backend.hpp>

#include "allocator.hpp"
#include "context.hpp"
#include "stream.hpp"

namespace reel::vk {

/// A Vulkan device, as the engine sees it. A tensor's buffer is an `Allocation`.
class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(std::unique_ptr<const Context> context);

  const Traits& traits() const noexcept { return context_->traits; }
  Stream& stream() noexcept { return *stream_; }

  void* allocate(std::size_t bytes) override;
  void release(void* buffer, std::size_t bytes) noexcept override;
  void upload(const void* from, const Tensor& to) override;
  void download(const Tensor& from, void* to) override;
  void copy(const Tensor& from, const Tensor& to) override;

  void synchronize() override;
  DeviceStats stats() const override;
  MemoryStats memory() const override;
  void reset_peak_memory() override;
  void trim_memory() override;

 private:
  std::unique_ptr<const Context> context_;
  // The stream goes first, and waits for the work that uses the allocator's memory.
  std::unique_ptr<Allocator> allocator_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace reel::vk
