#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "context.hpp"

namespace reel::vk {

/// Some bytes of a VkBuffer.
struct Region {
  VkBuffer buffer = VK_NULL_HANDLE;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

/// Where a buffer's memory should lie.
enum class Placement : std::uint8_t {
  device,          ///< Fastest for shaders, and not mapped.
  unified,         ///< The same, but mapped if the device has coherent memory of that kind.
  host,            ///< Mapped, and cached by the host if possible, since it reads from it.
  host_to_device,  ///< Mapped, and on the device if possible, since shaders read from it.
};

/// The memory types to try for a buffer, the best first.
std::vector<std::uint32_t> memory_types(const VkPhysicalDeviceMemoryProperties& memory,
                                        const VkMemoryRequirements& needs, Placement placement,
                                        bool discrete);

/// A VkBuffer over the whole of a VkDeviceMemory of its own.
class Buffer {
 public:
  /// `bytes` is a multiple of `alignment`. Throws `OutOfMemory`.
  Buffer(const Context& context, std::int64_t bytes, Placement placement);

  std::int64_t bytes() const noexcept { return bytes_; }
  Region region(std::int64_t offset, std::int64_t bytes) const noexcept {
    return {buffer_.get(), offset, bytes};
  }

  bool mapped() const noexcept { return mapped_ != nullptr; }
  /// Whether it is mapped, and the host reads it as fast as its own memory.
  bool cached() const noexcept { return cached_; }
  /// The host's address for `offset`, in a mapped buffer.
  std::byte* at(std::int64_t offset) const noexcept { return mapped_ + offset; }
  /// Lets the next submission see what the host wrote. `offset` is a multiple of `alignment`.
  void flush(std::int64_t offset, std::int64_t bytes) const;
  /// Copies out what a finished submission wrote. `offset` is a multiple of `alignment`.
  void read(std::int64_t offset, std::int64_t bytes, void* to) const;

 private:
  VkMappedMemoryRange range(std::int64_t offset, std::int64_t bytes) const;

  const Context& context_;
  std::int64_t bytes_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  std::byte* mapped_ = nullptr;
  bool coherent_ = false;
  bool cached_ = false;
};

}  // namespace reel::vk
