#include <reel/detail/pool.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

// AddressSanitizer sees only the bytes that were asked for, as if each block came from malloc.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace reel::detail {
namespace {

// Sixteen classes in steps of 64 bytes, then four for each doubling: at most a fifth of a block is unused.
constexpr std::size_t step = 64;
constexpr std::size_t small_classes = 16;
constexpr std::size_t largest_block = std::size_t{1} << 48U;

std::size_t class_of(std::size_t bytes) {
  const std::size_t last = std::max<std::size_t>(bytes, 1) - 1;
  if (last < small_classes * step) return last / step;
  const auto octave = static_cast<std::size_t>(std::bit_width(last)) - 11;
  return small_classes + 4 * octave + ((last >> (octave + 8)) & 3U);
}

std::size_t bytes_of(std::size_t size_class) {
  if (size_class < small_classes) return (size_class + 1) * step;
  const std::size_t above = size_class - small_classes;
  return (5 + above % 4) << (above / 4 + 8);
}

}  // namespace

/// Held for a few instructions at a time, so spinning beats a mutex.
class Pool::Lock {
 public:
  explicit Lock(const Pool& pool) noexcept : locked_(pool.locked_) {
    for (int spins = 0; locked_.exchange(true, std::memory_order_acquire); ++spins) {
      spins < 64 ? platform::relax() : platform::yield();
    }
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& locked_;
};

void Pool::count_live(std::size_t bytes) noexcept {
  if (memory_.live_bytes == 0) keep_alive_ = owner_.weak_from_this().lock();
  memory_.live_bytes += static_cast<std::int64_t>(bytes);
  memory_.peak_bytes = std::max(memory_.peak_bytes, memory_.live_bytes);
}

void* Pool::allocate(std::size_t bytes) {
  if (bytes <= largest_block) {
    const std::size_t size_class = class_of(bytes);
    const Lock lock(*this);
    if (Block* block = free_[size_class]) {
      ASAN_UNPOISON_MEMORY_REGION(block, std::max(bytes, sizeof(Block)));
      free_[size_class] = block->next;
      memory_.cached_bytes -= static_cast<std::int64_t>(bytes_of(size_class));
      count_live(bytes_of(size_class));
      return block;
    }
  }
  return allocate_new(bytes);
}

void* Pool::allocate_new(std::size_t bytes) {
  // A loop with fixed shapes caches about its own peak. Far more than that means that the shapes keep
  // changing, and that the old sizes will not be asked for again.
  constexpr std::int64_t always_kept = std::int64_t{64} << 20U;
  bool stale = false;
  {
    const Lock lock(*this);
    highest_live_bytes_ = std::max(highest_live_bytes_, memory_.peak_bytes);
    stale = memory_.cached_bytes > std::max(always_kept, 2 * highest_live_bytes_);
  }
  if (stale) trim();

  const std::size_t rounded = bytes <= largest_block ? bytes_of(class_of(bytes)) : 0;
  void* block = rounded != 0 ? platform::allocate(rounded) : nullptr;
  if (block == nullptr && rounded != 0) {
    trim();
    block = platform::allocate(rounded);
  }
  if (block == nullptr)
    fail<OutOfMemory>(owner_.info().name, "cannot allocate ", bytes, " bytes of host memory");
  ASAN_POISON_MEMORY_REGION(static_cast<std::byte*>(block) + bytes, rounded - bytes);
  misses_.fetch_add(1, std::memory_order_relaxed);
  const Lock lock(*this);
  count_live(rounded);
  return block;
}

void Pool::release(void* block, std::size_t bytes) noexcept {
  const std::size_t size_class = class_of(bytes);
  const auto rounded = static_cast<std::int64_t>(bytes_of(size_class));
  std::shared_ptr<Backend> last_reference;  // Outlives the lock, which it may destroy.
  const Lock lock(*this);
  ASAN_UNPOISON_MEMORY_REGION(block, sizeof(Block));
  free_[size_class] = new (block) Block{free_[size_class]};
  // The link stays readable: LeakSanitizer does not follow poisoned pointers.
  ASAN_POISON_MEMORY_REGION(free_[size_class] + 1, bytes_of(size_class) - sizeof(Block));
  memory_.cached_bytes += rounded;
  memory_.live_bytes -= rounded;
  if (memory_.live_bytes == 0) last_reference = std::move(keep_alive_);
}

void Pool::trim() noexcept {
  std::array<Block*, classes> lists{};
  {
    const Lock lock(*this);
    std::swap(lists, free_);
    memory_.cached_bytes = 0;
  }
  for (std::size_t size_class = 0; size_class < classes; ++size_class) {
    for (Block* block = lists[size_class]; block != nullptr;) {
      ASAN_UNPOISON_MEMORY_REGION(block, bytes_of(size_class));
      platform::release(std::exchange(block, block->next), bytes_of(size_class));
    }
  }
}

void Pool::reset_peak() noexcept {
  const Lock lock(*this);
  highest_live_bytes_ = std::max(highest_live_bytes_, memory_.peak_bytes);
  memory_.peak_bytes = memory_.live_bytes;
}

MemoryStats Pool::memory() const noexcept {
  const Lock lock(*this);
  return memory_;
}

}  // namespace reel::detail
