#pragma once

#include <atomic>

#include <reel/detail/platform.hpp>
#include <reel/storage.hpp>

namespace reel::detail {

/// A read-copy-update (RCU) cell for a tensor that someone else owns. Readers never wait. The writer
/// publishes a new tensor, and then waits out a grace period, after which it may drop the old one.
class RcuCell {
 public:
  /// A handle to the published tensor; undefined if there is none.
  Tensor read() noexcept {
    readers_.fetch_add(1);
    Node* node = published_.load();
    if (node != nullptr) node->references.fetch_add(1, std::memory_order_relaxed);
    readers_.fetch_sub(1, std::memory_order_release);
    return TensorAccess::adopt(node);
  }

  /// Publishes `tensor`, or nothing if it is undefined; it must stay alive while published. On return,
  /// whoever read the previous one has a handle of its own. One thread at a time may call this.
  void publish(const Tensor& tensor) noexcept {
    constexpr int spins_before_yielding = 64;
    Node* node = tensor.defined() ? const_cast<Node*>(&TensorAccess::node(tensor)) : nullptr;
    if (published_.exchange(node) == nullptr) return;
    for (int spins = 0; readers_.load() != 0; ++spins)
      spins < spins_before_yielding ? detail::relax() : platform::yield();
  }

 private:
  std::atomic<Node*> published_{nullptr};
  std::atomic<int> readers_{0};
};

}  // namespace reel::detail
