#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "buffer.hpp"

namespace reel::vk {

/// A command's use of memory. A write may read too.
struct Access {
  Region region;
  bool written = false;
};

/// What the commands since the last barrier touch. A barrier orders all earlier commands of its queue, so
/// this carries over from one submission to the next.
class Hazards {
 public:
  Hazards() { pending_.reserve(capacity); }

  /// Adds a command. Gives whether a barrier has to come before it: whether it writes what another touches,
  /// or touches what another writes.
  bool add(std::span<const Access> command) {
    const bool barrier =
        pending_.size() + command.size() > capacity ||
        std::ranges::any_of(command, [&](const Access& access) { return conflicts(access); });
    if (barrier) pending_.clear();
    pending_.insert(pending_.end(), command.begin(), command.end());
    return barrier;
  }

 private:
  /// A barrier after this many independent accesses costs less than searching more of them.
  static constexpr std::size_t capacity = 256;

  bool conflicts(const Access& access) const {
    const Region& a = access.region;
    return std::ranges::any_of(pending_, [&](const Access& earlier) {
      const Region& b = earlier.region;
      return (access.written || earlier.written) && a.buffer == b.buffer && a.offset < b.offset + b.bytes &&
             b.offset < a.offset + a.bytes;
    });
  }

  std::vector<Access> pending_;
};

}  // namespace reel::vk
