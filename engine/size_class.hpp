#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

/// The sizes in which host memory is kept for reuse: sixteen in steps of 64 bytes, then four for each
/// doubling. At most a fifth of a larger block is unused.
namespace reel::detail::size_class {

inline constexpr std::size_t step = 64;
inline constexpr std::size_t small = 16;
inline constexpr std::size_t largest_bytes = std::size_t{1} << (sizeof(std::size_t) == 8 ? 48U : 31U);

/// The smallest class that holds `bytes`.
constexpr std::size_t holding(std::size_t bytes) {
  const std::size_t last = std::max<std::size_t>(bytes, 1) - 1;
  if (last < small * step) return last / step;
  const auto octave = static_cast<std::size_t>(std::bit_width(last)) - 11;
  return small + 4 * octave + ((last >> (octave + 8)) & 3U);
}

/// The size of a block of class `index`.
constexpr std::size_t bytes(std::size_t index) {
  if (index < small) return (index + 1) * step;
  const std::size_t above = index - small;
  return (5 + above % 4) << (above / 4 + 8);
}

inline constexpr std::size_t count = holding(largest_bytes) + 1;

}  // namespace reel::detail::size_class
