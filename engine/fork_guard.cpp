#include <reel/detail/fork_guard.hpp>

#include <mutex>
#include <utility>

#include <reel/detail/platform.hpp>
#include <reel/detail/spin_lock.hpp>

#include "registry.hpp"

namespace reel::detail {
namespace {

constinit SpinLock guard_list_mutex;
constinit ForkGuard* newest_guard = nullptr;

}  // namespace

ForkGuard::ForkGuard(void* owner, const Steps& steps) noexcept : owner_(owner), steps_(steps) {
  static constexpr auto before = [] {
    guard_list_mutex.lock();
    registry_mutex().lock();
    take_all(&Steps::before);
  };
  static constexpr auto after = [](void (*Steps::*step)(void*)) {
    take_all(step);
    registry_mutex().unlock();
    guard_list_mutex.unlock();
  };
  static constinit std::once_flag registered;
  std::call_once(registered, [] {
    platform::at_fork(before, [] { after(&Steps::in_parent); }, [] { after(&Steps::in_child); });
  });

  const std::scoped_lock lock(guard_list_mutex);
  next_ = std::exchange(newest_guard, this);  // NOLINT(*-prefer-member-initializer)
  if (next_ != nullptr) next_->previous_ = this;
}

ForkGuard::~ForkGuard() {
  const std::scoped_lock lock(guard_list_mutex);
  (previous_ != nullptr ? previous_->next_ : newest_guard) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

void ForkGuard::take_all(void (*Steps::*step)(void*)) noexcept {
  for (const ForkGuard* guard = newest_guard; guard != nullptr; guard = guard->next_) {
    if (guard->steps_.*step != nullptr) (guard->steps_.*step)(guard->owner_);
  }
}

}  // namespace reel::detail
