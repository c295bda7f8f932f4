#pragma once

#include <cstdint>

namespace reel::cpu_backend {

/// Prefetches the cache lines of `count` elements from `first` on.
template <class T>
void prefetch_run(const T* first, std::int64_t count) {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < count; i += 64 / std::int64_t{sizeof(T)}) {
    __builtin_prefetch(first + i);
    // Without this, GCC takes a function that only prefetches for one with no effect, and drops its calls.
    asm volatile("");
  }
}

}  // namespace reel::cpu_backend
