#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include <reel/device.hpp>

#include "buffer.hpp"

namespace reel::vk {

struct Block;
class Stream;

/// A stretch of a block: a tensor's buffer, or a gap between two.
struct Allocation {
  Region region;
  Block* block = nullptr;
  /// Its own place among the block's stretches.
  std::list<Allocation>::iterator place;
  bool free = true;
  /// The number of the last submission that touches these bytes, whoever had them then. The stream sets it.
  mutable std::int64_t last_use = 0;
};

/// One allocation from the driver, which its stretches cover in order. No two gaps are neighbours.
struct Block {
  Buffer buffer;
  std::int64_t serial;
  std::list<Allocation> stretches{};
};

/// Hands out device memory by best fit from a few large blocks.
///
/// Released memory is handed out again at once, while the device may still be using it. That is safe because
/// only the stream touches it, in order, and finds hazards by address.
class Allocator {
 public:
  Allocator(const Context& context, Stream& stream) : context_(context), stream_(stream) {}

  /// Throws `OutOfMemory` if there is none even without the cache.
  Allocation* allocate(std::int64_t bytes);
  void release(Allocation* allocation) noexcept;
  /// Gives the empty blocks back, once the device is done with them.
  void trim();

  MemoryStats memory() const;
  void reset_peak();
  /// How many blocks the driver has given.
  std::int64_t allocations() const;

 private:
  /// By size, then by age and place: an order that repeats from run to run, as addresses would not.
  struct Smaller {
    using is_transparent = void;
    bool operator()(const Allocation* a, const Allocation* b) const noexcept;
    bool operator()(const Allocation* a, std::int64_t bytes) const noexcept {
      return a->region.bytes < bytes;
    }
  };

  Allocation* take_gap(std::int64_t bytes);
  bool try_block(std::int64_t bytes);
  void add_block(std::int64_t bytes);

  const Context& context_;
  Stream& stream_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::set<Allocation*, Smaller> gaps_;
  /// A node for each live allocation to enter `gaps_` with, so that releasing cannot fail.
  std::vector<std::set<Allocation*, Smaller>::node_type> spare_nodes_;
  std::int64_t reserved_bytes_ = 0;
  std::int64_t live_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
  std::int64_t highest_live_bytes_ = 0;
  std::int64_t allocations_ = 0;
};

}  // namespace reel::vk
