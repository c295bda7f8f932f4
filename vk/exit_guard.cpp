#include "exit_guard.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/spin_lock.hpp>

#include "stream.hpp"

namespace reel::vk {
namespace {

constexpr const char* exit_reason = "the process is exiting, and the driver may be gone";

constinit detail::SpinLock guards_mutex;
constinit ExitGuard* first_guard = nullptr;
constinit std::atomic<bool> exiting{false};
/// Written only while the process has one thread.
constinit bool forked = false;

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

void ExitGuard::refuse_if_unusable() {
  refuse_if_forked();
  if (exiting) detail::fail<DeviceLost>("vulkan", exit_reason);
}

bool ExitGuard::is_forked() noexcept { return forked; }

void ExitGuard::refuse_if_forked() {
  if (!forked) return;
  detail::fail<DeviceLost>("vulkan",
                           "this process was forked while a Vulkan device was open, and drivers do not "
                           "survive that; use the CPU here, or fork before opening a device");
}

void ExitGuard::disown(void* guard) noexcept {
  auto& self = *static_cast<ExitGuard*>(guard);
  self.never_closed_ = self.backend_.weak_from_this().lock();
  forked = true;
}

void ExitGuard::abandon_devices() noexcept {
  // Unloading a plug-in runs its exit handlers too, but its devices keep their drivers until they close.
  // Under Windows' loader lock they cannot close, since a driver would wait for threads of its own.
  if (detail::platform::unloading_freely() || forked || exiting.exchange(true)) return;
  const std::scoped_lock lock(guards_mutex);
  for (ExitGuard* guard = first_guard; guard != nullptr; guard = guard->next_) {
    guard->never_closed_ = guard->backend_.weak_from_this().lock();
    guard->stream_.abandon(exit_reason);
  }
}

}  // namespace reel::vk
