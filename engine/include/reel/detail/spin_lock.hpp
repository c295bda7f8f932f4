#pragma once

#include <atomic>

#include <reel/detail/portability.hpp>

namespace reel::detail {

/// A lock for what is held briefly. It can also be a static variable that works before and after all others,
/// which on Windows a `std::mutex` cannot.
class SpinLock {
 public:
  void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_acquire)) wait_and_lock();
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  REEL_API void wait_and_lock() noexcept;

  std::atomic<bool> locked_{false};
};

}  // namespace reel::detail
