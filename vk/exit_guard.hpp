#pragma once

#include <memory>

#include <reel/backend.hpp>

namespace reel::vk {

class Stream;

/// Keeps an open device away from its driver once the process exits. Drivers and layers tear themselves down
/// in exit handlers, which come before the destructors of the host's older static variables. So a handler of
/// ours comes first: it waits for the device, marks it as lost, and leaves it open for the system to reclaim.
class ExitGuard {
 public:
  ExitGuard(Backend& backend, Stream& stream);
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

  /// Puts the handler ahead of all that exist. A driver adds more of its own as it compiles shaders.
  static void renew() noexcept;

  /// Throws `DeviceLost` if the handler has run.
  static void refuse_if_exiting();

 private:
  static void abandon_devices() noexcept;

  Backend& backend_;
  Stream& stream_;
  std::shared_ptr<Backend> never_closed_;
  ExitGuard* next_ = nullptr;
};

}  // namespace reel::vk
