#pragma once

#include <cstddef>

#include "backend.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {

/// Copies elements of `element_bytes` along `walk`, whose first array is `from` and whose second is `to`.
void copy_elements(CpuBackend& backend, const Walk<2>& walk, std::size_t element_bytes, const void* from,
                   void* to);

}  // namespace reel::cpu_backend
