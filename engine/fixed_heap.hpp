#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <reel/device.hpp>

#include "size_class.hpp"

namespace reel::detail {

/// The memory of a real-time device: taken from the system once, then handed out and taken back without a
/// lock, so that no thread can hold up another. Blocks are cut off the unused end, keep their size, and wait
/// for reuse on a stack for each size class. A block that is out keeps the backend alive.
class FixedHeap {
 public:
  /// Touches every page, so that none faults later. Throws `OutOfMemory`.
  FixedHeap(Backend& owner, std::int64_t bytes);
  FixedHeap(const FixedHeap&) = delete;
  FixedHeap& operator=(const FixedHeap&) = delete;
  ~FixedHeap();

  /// Throws `OutOfMemory`.
  void* allocate(std::size_t bytes);
  /// Returning the last block may destroy the backend, and this heap with it.
  void release(void* block) noexcept;

  void reset_peak() noexcept;
  MemoryStats memory() const noexcept;

 private:
  struct Header;

  /// A position is a header's distance from the start in steps of 64 bytes, plus one; zero is none.
  Header* header_at(std::uint32_t position) const noexcept;
  Header* pop(std::size_t index) noexcept;
  Header* cut(std::size_t index) noexcept;

  Backend& owner_;
  std::size_t bytes_;
  std::byte* memory_;
  std::atomic<std::size_t> cut_bytes_{0};
  std::atomic<std::int64_t> live_bytes_{0};
  std::atomic<std::int64_t> peak_bytes_{0};
  /// The position of each stack's top, under a count of its pushes. The count keeps a thread that was stopped
  /// within `pop` from taking a top that has left and come back for an unchanged one.
  std::array<std::atomic<std::uint64_t>, size_class::count> tops_{};
};

}  // namespace reel::detail
