#include <reel/detail/pool.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

#include "fixed_heap.hpp"
#include "poison.hpp"
#include "size_class.hpp"

namespace reel::detail {

namespace {

void release_after_fork(void* lock) { static_cast<SpinLock*>(lock)->unlock(); }

constexpr ForkGuard::Steps held_across_fork{
    .before = [](void* lock) { static_cast<SpinLock*>(lock)->lock(); },
    .in_parent = release_after_fork,
    .in_child = release_after_fork};

}  // namespace

Pool::Pool(Backend& owner) noexcept : owner_(owner), fork_guard_(&lock_, held_across_fork) {
  static_assert(classes >= size_class::count);
}

Pool::~Pool() { trim(); }

void Pool::reserve(std::int64_t bytes) {
  fixed_ = std::make_unique<FixedHeap>(owner_, bytes);
  misses_.fetch_add(1, std::memory_order_relaxed);
}

void Pool::count_live(std::size_t bytes) noexcept {
  if (memory_.live_bytes == 0) keep_alive_ = owner_.weak_from_this().lock();
  memory_.live_bytes += static_cast<std::int64_t>(bytes);
  memory_.peak_bytes = std::max(memory_.peak_bytes, memory_.live_bytes);
}

void* Pool::allocate(std::size_t bytes, Use use) {
  if (fixed_) return fixed_->allocate(bytes);
  if (bytes <= size_class::largest_bytes) {
    const std::size_t index = size_class::holding(bytes);
    const std::scoped_lock lock(lock_);
    if (Block* block = free_[index]) {
      ASAN_UNPOISON_MEMORY_REGION(block, std::max(bytes, sizeof(Block)));
      free_[index] = block->next;
      memory_.cached_bytes -= static_cast<std::int64_t>(size_class::bytes(index));
      if (use == Use::live) count_live(size_class::bytes(index));
      return block;
    }
  }
  return allocate_new(bytes, use);
}

void* Pool::allocate_new(std::size_t bytes, Use use) {
  // A loop with fixed shapes caches about its own peak. Far more than that means that the shapes keep
  // changing, and that the old sizes will not be asked for again.
  constexpr std::int64_t always_kept = std::int64_t{64} << 20U;
  bool stale = false;
  {
    const std::scoped_lock lock(lock_);
    highest_live_bytes_ = std::max(highest_live_bytes_, memory_.peak_bytes);
    stale = memory_.cached_bytes > std::max(always_kept, 2 * highest_live_bytes_);
  }
  if (stale) trim();

  const std::size_t rounded =
      bytes <= size_class::largest_bytes ? size_class::bytes(size_class::holding(bytes)) : 0;
  void* block = rounded != 0 ? platform::allocate(rounded) : nullptr;
  if (block == nullptr && rounded != 0) {
    trim();
    block = platform::allocate(rounded);
  }
  if (block == nullptr)
    fail<OutOfMemory>(owner_.info().name, "cannot allocate ", bytes, " bytes of host memory");
  ASAN_POISON_MEMORY_REGION(static_cast<std::byte*>(block) + bytes, rounded - bytes);
  misses_.fetch_add(1, std::memory_order_relaxed);
  const std::scoped_lock lock(lock_);
  if (use == Use::live) count_live(rounded);
  return block;
}

void Pool::release(void* block, std::size_t bytes, Use use) noexcept {
  if (fixed_) return fixed_->release(block);
  const std::size_t index = size_class::holding(bytes);
  const auto rounded = static_cast<std::int64_t>(size_class::bytes(index));
  std::shared_ptr<Backend> last_reference;  // Outlives the lock, which it may destroy.
  const std::scoped_lock lock(lock_);
  ASAN_UNPOISON_MEMORY_REGION(block, sizeof(Block));
  free_[index] = new (block) Block{free_[index]};
  // The link stays readable: LeakSanitizer does not follow poisoned pointers.
  ASAN_POISON_MEMORY_REGION(free_[index] + 1, size_class::bytes(index) - sizeof(Block));
  memory_.cached_bytes += rounded;
  if (use == Use::form) return;
  memory_.live_bytes -= rounded;
  if (memory_.live_bytes == 0) last_reference = std::move(keep_alive_);
}

void* Pool::allocate_form(std::size_t bytes) noexcept {
  const auto taken = static_cast<std::int64_t>(bytes);
  const auto give_up = [&] {
    form_bytes_.fetch_sub(taken, std::memory_order_relaxed);
    return nullptr;
  };
  if (form_bytes_.fetch_add(taken, std::memory_order_relaxed) + taken > form_limit_) return give_up();
  try {
    return allocate(bytes, Use::form);
  } catch (const std::exception&) {
    return give_up();
  }
}

void Pool::release_form(void* block, std::size_t bytes) noexcept {
  form_bytes_.fetch_sub(static_cast<std::int64_t>(bytes), std::memory_order_relaxed);
  release(block, bytes, Use::form);
}

void Pool::trim() noexcept {
  std::array<Block*, classes> lists{};
  {
    const std::scoped_lock lock(lock_);
    std::swap(lists, free_);
    memory_.cached_bytes = 0;
  }
  for (std::size_t index = 0; index < classes; ++index) {
    for (Block* block = lists[index]; block != nullptr;) {
      ASAN_UNPOISON_MEMORY_REGION(block, size_class::bytes(index));
      platform::release(std::exchange(block, block->next), size_class::bytes(index));
    }
  }
}

void Pool::reset_peak() noexcept {
  if (fixed_) return fixed_->reset_peak();
  const std::scoped_lock lock(lock_);
  highest_live_bytes_ = std::max(highest_live_bytes_, memory_.peak_bytes);
  memory_.peak_bytes = memory_.live_bytes;
}

MemoryStats Pool::memory() const noexcept {
  const auto counted = [&] {
    const std::scoped_lock lock(lock_);
    return memory_;
  };
  MemoryStats stats = fixed_ ? fixed_->memory() : counted();
  stats.weight_cache_bytes = form_bytes_.load(std::memory_order_relaxed);
  return stats;
}

}  // namespace reel::detail
