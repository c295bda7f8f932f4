#include "exit_guard.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>

#include "stream.hpp"

namespace reel::vk {
namespace {

constexpr const char* exit_reason = "the process is exiting, and the driver may be gone";

constinit std::mutex guards_mutex;
constinit ExitGuard* first_guard = nullptr;
constinit std::atomic<bool> exiting{false};

}  // namespace

ExitGuard::ExitGuard(Backend& backend, Stream& stream) : backend_(backend), stream_(stream) {
  renew();
  const std::scoped_lock lock(guards_mutex);
  next_ = std::exchange(first_guard, this);  // NOLINT(*-prefer-member-initializer)
}

ExitGuard::~ExitGuard() {
  const std::scoped_lock lock(guards_mutex);
  ExitGuard** link = &first_guard;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void ExitGuard::renew() noexcept { std::atexit(abandon_devices); }

void ExitGuard::refuse_if_exiting() {
  if (exiting) detail::fail<DeviceLost>("vulkan", exit_reason);
}

void ExitGuard::abandon_devices() noexcept {
  // Unloading a plug-in runs its exit handlers too, but its devices keep their drivers until they close.
  if (detail::platform::finalizing() || exiting.exchange(true)) return;
  const std::scoped_lock lock(guards_mutex);
  for (ExitGuard* guard = first_guard; guard != nullptr; guard = guard->next_) {
    guard->never_closed_ = guard->backend_.weak_from_this().lock();
    guard->stream_.abandon(exit_reason);
  }
}

}  // namespace reel::vk
