#pragma once

#include <reel/detail/portability.hpp>

namespace reel::detail {

/// Lets an object survive `fork`, which copies its memory but none of the other threads. Declare it after the
/// members that its steps use. The steps may make or destroy no other guard.
class REEL_API ForkGuard {
 public:
  /// Each gets the owner, and may be null.
  struct Steps {
    void (*before)(void* owner) = nullptr;
    void (*in_parent)(void* owner) = nullptr;
    /// Runs while the child has only one thread.
    void (*in_child)(void* owner) = nullptr;
  };

  ForkGuard(void* owner, const Steps& steps) noexcept;
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

 private:
  static void take_all(void (*Steps::*step)(void*)) noexcept;

  void* owner_;
  Steps steps_;
  ForkGuard* previous_ = nullptr;
  ForkGuard* next_ = nullptr;
};

}  // namespace reel::detail
