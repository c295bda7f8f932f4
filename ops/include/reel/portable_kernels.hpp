#pragma once

#include <reel/backend.hpp>

namespace reel {

/// Adds the kernels that need nothing of a backend but `Backend::copy` and `kernels::Fill`.
REEL_API void add_portable_kernels(KernelTable& table);

}  // namespace reel
