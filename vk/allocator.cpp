#include "allocator.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include <reel/error.hpp>

#include "stream.hpp"

namespace reel::vk {
namespace {

/// Blocks double from the first size to the last, which keeps small programs small and large ones far below
/// the 4,096 allocations that a driver must allow.
constexpr std::int64_t first_block_bytes = std::int64_t{16} << 20U;
constexpr std::int64_t last_block_bytes = std::int64_t{256} << 20U;

}  // namespace

bool Allocator::Smaller::operator()(const Allocation* a, const Allocation* b) const noexcept {
  return std::tie(a->region.bytes, a->block->serial, a->region.offset) <
         std::tie(b->region.bytes, b->block->serial, b->region.offset);
}

Allocation* Allocator::allocate(std::int64_t bytes) {
  bytes = round_up(bytes, alignment);
  {
    const std::scoped_lock lock(mutex_);
    if (Allocation* allocation = take_gap(bytes)) return allocation;
    // Ever larger tensors leave ever more blocks that are too small, and a driver that shares the host's
    // memory may never refuse another.
    const bool lean = reserved_bytes_ <= 2 * highest_live_bytes_ + last_block_bytes;
    if (lean && try_block(std::max(bytes, std::clamp(reserved_bytes_, first_block_bytes, last_block_bytes))))
      return take_gap(bytes);
  }
  trim();
  const std::scoped_lock lock(mutex_);
  if (bytes >= first_block_bytes || !try_block(first_block_bytes)) add_block(bytes);
  return take_gap(bytes);
}

bool Allocator::try_block(std::int64_t bytes) {
  try {
    add_block(bytes);
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

Allocation* Allocator::take_gap(std::int64_t bytes) {
  const auto best = gaps_.lower_bound(bytes);
  if (best == gaps_.end()) return nullptr;
  Allocation* gap = *best;
  if (spare_nodes_.size() == spare_nodes_.capacity()) spare_nodes_.reserve(2 * spare_nodes_.size() + 64);
  if (const Region& whole = gap->region; whole.bytes > bytes) {
    std::list<Allocation> rest{{{whole.buffer, whole.offset + bytes, whole.bytes - bytes}, gap->block, {}}};
    rest.front().place = rest.begin();
    rest.front().last_use = gap->last_use;
    gaps_.insert(&rest.front());
    gap->block->stretches.splice(std::next(gap->place), rest);
  }
  spare_nodes_.push_back(gaps_.extract(best));
  gap->region.bytes = bytes;
  gap->free = false;
  live_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  highest_live_bytes_ = std::max(highest_live_bytes_, live_bytes_);
  return gap;
}

void Allocator::add_block(std::int64_t bytes) {
  if (bytes > context_.tuning.memory_bytes - reserved_bytes_)
    check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "vkAllocateMemory");
  blocks_.reserve(blocks_.size() + 1);
  const Placement placement = context_.adapter.info.is_discrete ? Placement::device : Placement::unified;
  auto block = std::make_unique<Block>(Block{{context_, bytes, placement}, ++allocations_});
  Allocation& gap =
      block->stretches.emplace_back(Allocation{block->buffer.region(0, bytes), block.get(), {}});
  gap.place = block->stretches.begin();
  gaps_.insert(&gap);
  blocks_.push_back(std::move(block));
  reserved_bytes_ += bytes;
}

void Allocator::release(Allocation* allocation) noexcept {
  const std::scoped_lock lock(mutex_);
  live_bytes_ -= allocation->region.bytes;
  std::list<Allocation>& stretches = allocation->block->stretches;
  const auto absorb = [&](std::list<Allocation>::iterator neighbour) {
    if (!neighbour->free) return;
    gaps_.erase(&*neighbour);
    allocation->region.offset = std::min(allocation->region.offset, neighbour->region.offset);
    allocation->region.bytes += neighbour->region.bytes;
    allocation->last_use = std::max(allocation->last_use, neighbour->last_use);
    stretches.erase(neighbour);
  };
  if (allocation->place != stretches.begin()) absorb(std::prev(allocation->place));
  if (std::next(allocation->place) != stretches.end()) absorb(std::next(allocation->place));
  allocation->free = true;
  spare_nodes_.back().value() = allocation;
  gaps_.insert(std::move(spare_nodes_.back()));
  spare_nodes_.pop_back();
}

void Allocator::trim() {
  std::vector<std::unique_ptr<Block>> empty;
  {
    const std::scoped_lock lock(mutex_);
    empty.reserve(blocks_.size());
    for (std::unique_ptr<Block>& block : blocks_) {
      if (block->stretches.size() > 1 || !block->stretches.front().free) continue;
      gaps_.erase(&block->stretches.front());
      reserved_bytes_ -= block->buffer.bytes();
      empty.push_back(std::move(block));
    }
    std::erase(blocks_, nullptr);
  }
  // No thread can reach these blocks any more, so their last use is in the stream by now.
  if (!empty.empty()) stream_.drain();
}

MemoryStats Allocator::memory() const {
  const std::scoped_lock lock(mutex_);
  return {live_bytes_, peak_bytes_, reserved_bytes_ - live_bytes_};
}

void Allocator::reset_peak() {
  const std::scoped_lock lock(mutex_);
  peak_bytes_ = live_bytes_;
}

std::int64_t Allocator::allocations() const {
  const std::scoped_lock lock(mutex_);
  return allocations_;
}

}  // namespace reel::vk
