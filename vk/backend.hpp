#pragma once

#include <memory>

#include <reel/backend.hpp>

#include "allocator.hpp"
#include "code_store.hpp"
#include "context.hpp"
#include "exit_guard.hpp"
#include "stream.hpp"

namespace reel::vk {

/// The bytes of a dense, non-empty tensor, in its allocation and in its VkBuffer.
Binding bytes_of(const Tensor& tensor);
Region region_of(const Tensor& tensor);

/// A Vulkan device, as the engine sees it. A tensor's buffer is an `Allocation`.
class VulkanBackend final : public Backend {
 public:
  VulkanBackend(std::unique_ptr<const Context> context, const VulkanOptions& options);

  /// `backend`, or null if it is of another kind.
  static VulkanBackend* find(Backend& backend) noexcept;
  /// `backend`, which a user gave to `op`. Throws if it is of another kind.
  static VulkanBackend& of(Backend& backend, std::string_view op);

  const Context& context() const noexcept { return *context_; }
  const Traits& traits() const noexcept { return context_->traits; }
  /// Throws in a forked child, as does everything else here that needs the driver or a lock.
  Stream& stream() const;

  CodeStore& code_store() noexcept { return code_store_; }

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
  std::unique_ptr<Stopwatch> start_stopwatch() override;

 private:
  Allocator& allocator() const;

  std::unique_ptr<const Context> context_;
  // The stream goes first, and waits for the work that uses the allocator's memory.
  std::unique_ptr<Allocator> allocator_;
  CodeStore code_store_;
  std::unique_ptr<Stream> stream_;
  ExitGuard exit_guard_{*this, *stream_};
};

}  // namespace reel::vk
