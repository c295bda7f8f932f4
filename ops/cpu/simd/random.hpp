#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// `RandomLoops::words` writes whole multiples of this many blocks.
inline constexpr std::int64_t philox_batch = 16;

template <class T>
struct RandomLoops {
  /// The words of at least `blocks` blocks of a `RandomStream`, from number `first` on.
  void (*words)(std::uint64_t key, std::uint64_t draw, std::uint64_t first, std::int64_t blocks,
                std::uint32_t* to);
  /// `y = factor x` where the top 24 bits of a word are at least `threshold`, and 0 elsewhere.
  void (*drop)(const std::uint32_t* words, std::uint32_t threshold, T factor, const T* x, std::int64_t count,
               T* y);

  template <Isa>
  static const RandomLoops& get();
};

}  // namespace reel::cpu_backend
