#include "fixed_heap.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

#include "poison.hpp"

namespace reel::detail {
namespace {

constexpr std::uint64_t one_push = std::uint64_t{1} << 32U;
constexpr auto most_heap_bytes = std::min<std::int64_t>((one_push - 1) * size_class::step, PTRDIFF_MAX);

static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

std::uint32_t position_of(std::uint64_t top) { return static_cast<std::uint32_t>(top); }

std::byte* reserve_memory(const Backend& owner, std::int64_t bytes) {
  void* memory = bytes <= most_heap_bytes ? platform::allocate(static_cast<std::size_t>(bytes)) : nullptr;
  if (memory == nullptr) fail<OutOfMemory>(owner.info().name, "cannot reserve an arena of ", bytes, " bytes");
  return static_cast<std::byte*>(std::memset(memory, 0, static_cast<std::size_t>(bytes)));
}

}  // namespace

/// Stands before each block. The link is not in the block itself, because a thread that lost a race reads it
/// while the winner writes the block.
struct alignas(size_class::step) FixedHeap::Header {
  std::size_t index;
  std::uint32_t position;
  std::atomic<std::uint32_t> below{0};
  std::shared_ptr<Backend> keep_alive{};

  std::int64_t footprint() const {
    return static_cast<std::int64_t>(sizeof(Header) + size_class::bytes(index));
  }
};

FixedHeap::FixedHeap(Backend& owner, std::int64_t bytes)
    : owner_(owner), bytes_(static_cast<std::size_t>(bytes)), memory_(reserve_memory(owner, bytes)) {}

FixedHeap::~FixedHeap() {
  ASAN_UNPOISON_MEMORY_REGION(memory_, bytes_);
  platform::release(memory_, bytes_);
}

FixedHeap::Header* FixedHeap::header_at(std::uint32_t position) const noexcept {
  return reinterpret_cast<Header*>(memory_ + (position - std::size_t{1}) * size_class::step);
}

FixedHeap::Header* FixedHeap::pop(std::size_t index) noexcept {
  for (std::uint64_t top = tops_[index].load(std::memory_order_acquire); position_of(top) != 0;) {
    Header* header = header_at(position_of(top));
    const std::uint64_t next = top - position_of(top) + header->below.load(std::memory_order_relaxed);
    if (tops_[index].compare_exchange_weak(top, next, std::memory_order_acquire)) return header;
  }
  return nullptr;
}

FixedHeap::Header* FixedHeap::cut(std::size_t index) noexcept {
  const std::size_t needed = sizeof(Header) + size_class::bytes(index);
  for (std::size_t start = cut_bytes_.load(std::memory_order_relaxed); needed <= bytes_ - start;) {
    if (!cut_bytes_.compare_exchange_weak(start, start + needed, std::memory_order_relaxed)) continue;
    ASAN_POISON_MEMORY_REGION(memory_ + start + sizeof(Header), size_class::bytes(index));
    return new (memory_ + start) Header{index, static_cast<std::uint32_t>(start / size_class::step + 1)};
  }
  return nullptr;
}

void* FixedHeap::allocate(std::size_t bytes) {
  Header* header = nullptr;
  if (bytes <= bytes_) {
    std::size_t index = size_class::holding(bytes);
    header = pop(index);
    if (header == nullptr) header = cut(index);
    // Once the arena is all cut up, a block that is too large is better than none.
    while (header == nullptr && size_class::bytes(++index) <= bytes_) header = pop(index);
  }
  if (header == nullptr) {
    fail<OutOfMemory>(owner_.info().name, "its arena of ", bytes_, " bytes, of which ", live_bytes_.load(),
                      " are in use, has no free block of ", bytes, "; raise CpuOptions::arena_bytes");
  }
  header->keep_alive = owner_.weak_from_this().lock();
  const std::int64_t live = live_bytes_.fetch_add(header->footprint()) + header->footprint();
  for (std::int64_t peak = peak_bytes_.load();
       peak < live && !peak_bytes_.compare_exchange_weak(peak, live);) {
  }
  ASAN_UNPOISON_MEMORY_REGION(header + 1, bytes);
  return header + 1;
}

void FixedHeap::release(void* block) noexcept {
  Header* header = static_cast<Header*>(block) - 1;
  const std::shared_ptr<Backend> last_reference = std::move(header->keep_alive);
  ASAN_POISON_MEMORY_REGION(block, size_class::bytes(header->index));
  live_bytes_.fetch_sub(header->footprint());
  std::atomic<std::uint64_t>& stack = tops_[header->index];
  std::uint64_t top = stack.load(std::memory_order_relaxed);
  do {
    header->below.store(position_of(top), std::memory_order_relaxed);
  } while (!stack.compare_exchange_weak(top, top - position_of(top) + one_push + header->position,
                                        std::memory_order_release, std::memory_order_relaxed));
}

void FixedHeap::reset_peak() noexcept { peak_bytes_.store(live_bytes_.load()); }

MemoryStats FixedHeap::memory() const noexcept {
  const std::int64_t live = live_bytes_.load();
  const auto cut = static_cast<std::int64_t>(cut_bytes_.load());
  return {.live_bytes = live, .peak_bytes = peak_bytes_.load(), .cached_bytes = cut - live};
}

}  // namespace reel::detail
