#pragma once

#include <functional>
#include <memory>

#include <reel/detail/portability.hpp>

namespace reel::detail::platform {

/// A thread that can be waited for while its library is unloaded. On Windows, a `std::thread` cannot end
/// then.
class REEL_API Thread {
 public:
  /// Throws if the system has no more threads. `body` must not throw.
  explicit Thread(std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  /// Waits for `body` to return. If it has not begun, it may never run.
  ~Thread();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace reel::detail::platform
