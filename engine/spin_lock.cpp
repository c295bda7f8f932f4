#include <reel/detail/spin_lock.hpp>

#include <reel/detail/platform.hpp>

namespace reel::detail {

void SpinLock::wait_and_lock() noexcept {
  constexpr int spins_before_yielding = 64;
  for (int spins = 0; locked_.exchange(true, std::memory_order_acquire);) {
    if (spins == spins_before_yielding) {
      platform::yield();
    } else {
      relax();
      ++spins;
    }
  }
}

}  // namespace reel::detail
