#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <reel/kernels/dropout.hpp>

#include "backend.hpp"
#include "simd/random.hpp"

namespace reel::cpu_backend {

/// Applies `kernel` to `count` elements from number `first` on, of each of `runs`: from where, and to where.
template <class T>
void drop(const CpuBackend& backend, const kernels::Dropout& kernel, std::int64_t first, std::int64_t count,
          std::initializer_list<std::pair<const T*, T*>> runs) {
  constexpr std::int64_t chunk = 64 * philox_batch;
  const auto& loops = backend.loops<RandomLoops<T>>();
  const std::uint32_t threshold = kernel.threshold();
  alignas(64) std::array<std::uint32_t, chunk> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t skipped = (first + done) % 4;
    const std::int64_t length = std::min(count - done, chunk - skipped);
    loops.words(kernel.stream.key, kernel.stream.draw, static_cast<std::uint64_t>(first + done) / 4,
                ceil_div(skipped + length, 4), words.data());
    for (const auto& [x, y] : runs)
      loops.drop(words.data() + skipped, threshold, static_cast<T>(kernel.factor()), x + done, length,
                 y + done);
    done += length;
  }
}

}  // namespace reel::cpu_backend
