#pragma once

#include <mutex>

namespace reel::detail {

/// Guards the names of kernels, their grad configs and the list of kernel tables.
std::mutex& registry_mutex() noexcept;

}  // namespace reel::detail
