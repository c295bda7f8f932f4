#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <reel/detail/fork_guard.hpp>
#include <reel/detail/spin_lock.hpp>
#include <reel/device.hpp>

namespace reel::detail {

class FixedHeap;

/// Host memory in size classes, kept for reuse so that a warm step never calls the system's allocator.
/// Blocks are aligned to 64 bytes, and any thread may return them. While a block is out, the pool keeps its
/// backend alive: that is how tensors keep their device.
class REEL_API Pool {
 public:
  explicit Pool(Backend& owner) noexcept;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Takes `bytes` from the system now, and from then on nothing more, nor any lock. It must come before the
  /// first allocation.
  void reserve(std::int64_t bytes);
  bool reserved() const noexcept { return fixed_ != nullptr; }

  /// Throws `OutOfMemory`.
  void* allocate(std::size_t bytes) { return allocate(bytes, Use::live); }
  /// `bytes` is what was asked for. Returning the last block may destroy the backend, and this pool with it.
  void release(void* block, std::size_t bytes) noexcept { release(block, bytes, Use::live); }

  /// The same for the forms of derived.hpp, which are counted apart. Null beyond their limit, or without
  /// memory.
  void* allocate_form(std::size_t bytes) noexcept;
  void release_form(void* block, std::size_t bytes) noexcept;
  /// It must come before the first of them.
  void limit_forms(std::int64_t bytes) noexcept { form_limit_ = bytes; }

  /// Gives the cached blocks back to the system.
  void trim() noexcept;
  void reset_peak() noexcept;
  MemoryStats memory() const noexcept;
  /// How often the system was asked for memory.
  std::int64_t misses() const noexcept { return misses_.load(std::memory_order_relaxed); }

 private:
  struct Block {
    Block* next;
  };
  enum class Use : std::uint8_t { live, form };
  static constexpr std::size_t classes = 168;

  void* allocate(std::size_t bytes, Use use);
  void* allocate_new(std::size_t bytes, Use use);
  void release(void* block, std::size_t bytes, Use use) noexcept;
  void count_live(std::size_t bytes) noexcept;

  Backend& owner_;
  std::unique_ptr<FixedHeap> fixed_;
  mutable SpinLock lock_;
  std::shared_ptr<Backend> keep_alive_;
  MemoryStats memory_;
  std::int64_t highest_live_bytes_ = 0;
  std::atomic<std::int64_t> misses_{0};
  std::int64_t form_limit_ = 0;
  std::atomic<std::int64_t> form_bytes_{0};
  std::array<Block*, classes> free_{};
  /// Holds the lock across `fork`.
  ForkGuard fork_guard_;
};

/// A block of a pool for the length of a scope, seen as `count` uninitialized values.
template <class T>
class Scratch {
 public:
  Scratch(Pool& pool, std::int64_t count)
      : pool_(pool),
        bytes_(count > most_elements ? SIZE_MAX : static_cast<std::size_t>(count) * sizeof(T)),
        data_(count > 0 ? static_cast<T*>(pool.allocate(bytes_)) : nullptr) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != nullptr) pool_.release(data_, bytes_);
  }

  T* data() const noexcept { return data_; }
  T& operator[](std::int64_t i) const noexcept { return data_[i]; }

 private:
  static constexpr std::int64_t most_elements = PTRDIFF_MAX / sizeof(T);

  Pool& pool_;
  std::size_t bytes_;
  T* data_;
};

}  // namespace reel::detail
