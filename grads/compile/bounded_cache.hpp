#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <reel/detail/platform.hpp>

namespace reel::detail {

/// A few shared values, of which the one used least recently makes room for a new one. Finding one takes no
/// lock and no allocation: the list is published by read-copy-update.
template <class T>
class BoundedCache {
 public:
  explicit BoundedCache(std::size_t capacity) : capacity_(capacity) {}

  /// The newest value that `matches`, or null.
  template <class Predicate>
  std::shared_ptr<const T> find(const Predicate& matches) const noexcept {
    std::shared_ptr<const T> found;
    readers_.fetch_add(1);
    for (const std::shared_ptr<Slot>& slot : *published_.load()) {
      if (!matches(*slot->value)) continue;
      slot->used.store(insertions_.load(std::memory_order_relaxed), std::memory_order_relaxed);
      found = slot->value;
      break;
    }
    readers_.fetch_sub(1, std::memory_order_release);
    return found;
  }

  std::shared_ptr<const T> insert(std::shared_ptr<const T> value) const {
    const std::scoped_lock lock(mutex_);
    auto next = std::make_unique<List>(*list_);
    if (next->size() >= capacity_) {
      const auto stalest = std::ranges::min_element(next->rbegin(), next->rend(), {},
                                                    [](const auto& slot) { return slot->used.load(); });
      next->erase(std::prev(stalest.base()));
    }
    const auto slot = *next->insert(next->begin(), std::make_shared<Slot>());
    slot->value = value;
    slot->used = insertions_++;
    published_.store(next.get());
    while (readers_.load() != 0) platform::yield();
    list_ = std::move(next);
    return value;
  }

 private:
  struct Slot {
    std::shared_ptr<const T> value;
    /// How many values had been inserted when it was last used.
    std::atomic<std::uint64_t> used{0};
  };
  using List = std::vector<std::shared_ptr<Slot>>;

  std::size_t capacity_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const List> list_ = std::make_unique<List>();
  mutable std::atomic<const List*> published_{list_.get()};
  mutable std::atomic<int> readers_{0};
  mutable std::atomic<std::uint64_t> insertions_{0};
};

}  // namespace reel::detail
