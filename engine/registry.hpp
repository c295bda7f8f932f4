#pragma once

#include <reel/detail/spin_lock.hpp>

namespace reel::detail {

/// Guards the names of kernels, their grad configs and the list of kernel tables.
SpinLock& registry_mutex() noexcept;

}  // namespace reel::detail
