#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// The ways to combine elements. `max` and `min` pass NaN on.
enum class Fold : std::uint8_t { sum, product, max, min };

template <class T>
struct ReduceLoops {
  /// `out[i]` = the fold of `x[offsets[r] + i]` over `rows > 0` rows, for `i < length`.
  void (*fold_rows)(Fold fold, const T* x, const std::int64_t* offsets, std::int64_t rows,
                    std::int64_t length, T* out);
  /// `out[r]` = the fold of row r of the dense `x`, which has `rows` rows of `length > 0`.
  void (*fold_runs)(Fold fold, const T* x, std::int64_t rows, std::int64_t length, T* out);

  template <Isa>
  static const ReduceLoops& get();
};

/// The same for bytes that are 0 or 1, whatever `fold` is: they are summed.
template <class T>
struct CountLoops {
  void (*fold_rows)(Fold fold, const std::uint8_t* x, const std::int64_t* offsets, std::int64_t rows,
                    std::int64_t length, T* out);
  void (*fold_runs)(Fold fold, const std::uint8_t* x, std::int64_t rows, std::int64_t length, T* out);

  template <Isa>
  static const CountLoops& get();
};

}  // namespace reel::cpu_backend
