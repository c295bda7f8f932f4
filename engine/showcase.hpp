#pragma once

#include <atomic>

#include <reel/detail/platform.hpp>
#include <reel/storage.hpp>

namespace reel::detail {

/// Shows a tensor that someone else owns to readers that must never wait. All the waiting is the owner's.
class Showcase {
 public:
  /// A handle to the tensor on show; undefined if there is none.
  Tensor take() noexcept {
    readers_.fetch_add(1);
    Node* node = shown_.load();
    if (node != nullptr) node->references.fetch_add(1, std::memory_order_relaxed);
    readers_.fetch_sub(1, std::memory_order_release);
    return TensorAccess::adopt(node);
  }

  /// Shows `tensor`, or nothing if it is undefined; it must stay alive while on show. On return, whoever saw
  /// the previous one has a handle of its own. One thread at a time may call this.
  void show(const Tensor& tensor) noexcept {
    Node* node = tensor.defined() ? const_cast<Node*>(&TensorAccess::node(tensor)) : nullptr;
    if (shown_.exchange(node) == nullptr) return;
    for (int spins = 0; readers_.load() != 0; ++spins) spins < 64 ? platform::relax() : platform::yield();
  }

 private:
  std::atomic<Node*> shown_{nullptr};
  std::atomic<int> readers_{0};
};

}  // namespace reel::detail
