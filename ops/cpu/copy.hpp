#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "backend.hpp"
#include "walk.hpp"

namespace reel::cpu_backend {

/// Copies `length` elements that lie `from_step` apart to places that lie `to_step` apart, on this thread.
template <class W>
void copy_run(const W* from, std::int64_t from_step, W* to, std::int64_t to_step, std::int64_t length) {
  if (from_step == 1 && to_step == 1 && length >= 8) {
    std::memcpy(to, from, static_cast<std::size_t>(length) * sizeof(W));
  } else if (from_step == 0 && to_step == 1) {
    const W value = *from;
    for (std::int64_t i = 0; i < length; ++i) to[i] = value;
  } else {
    for (std::int64_t i = 0; i < length; ++i) to[i * to_step] = from[i * from_step];
  }
}

/// Copies elements of `element_bytes` along `walk`, whose first array is `from` and whose second is `to`.
void copy_elements(CpuBackend& backend, const Walk<2>& walk, std::size_t element_bytes, const void* from,
                   void* to);

}  // namespace reel::cpu_backend
