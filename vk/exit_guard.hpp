#pragma once

#include <memory>

#include <reel/backend.hpp>
#include <reel/detail/fork_guard.hpp>

namespace reel::vk {

class Stream;

/// Keeps an open device away from its driver once the process exits. Drivers and layers tear themselves down
/// in exit handlers, which come before the destructors of the host's older static variables. So a handler of
/// ours comes first: it waits for the device, marks it as lost, and leaves it open for the system to reclaim.
/// A forked child, in which no driver works, never closes the device either.
class ExitGuard {
 public:
  ExitGuard(Backend& backend, Stream& stream);
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

  /// Puts the handler ahead of all that exist. A driver adds more of its own as it compiles shaders.
  static void renew() noexcept;

  /// Throws `DeviceLost` if the handler has run, or if this process `is_forked`.
  static void refuse_if_unusable();

  /// Whether this process was forked from one that had a device open. Any lock of that device may be held.
  static bool is_forked() noexcept;
  static void refuse_if_forked();

 private:
  static void abandon_devices() noexcept;
  static void disown(void* guard) noexcept;

  Backend& backend_;
  Stream& stream_;
  std::shared_ptr<Backend> never_closed_;
  ExitGuard* next_ = nullptr;
  detail::ForkGuard fork_guard_{this, {.in_child = disown}};
};

}  // namespace reel::vk
