#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

template <class T>
struct FftLoops {
  static constexpr std::int64_t overhang = 16;

  /// Complex numbers, with their parts in separate arrays.
  struct Planes {
    T* re;
    T* im;
  };

  /// One pass of Stockham's algorithm, from `x [radix, count, width]` to `y [count, radix, width]`:
  /// `y[p, j] = w^(p j) sum over k of x[k, p] w^(count j k)`, where `w = e^(-2 pi i / (radix count))`.
  /// Entry `i * root_step` of `roots` is `w^i`. It reads, and ignores, up to `overhang` values beyond `x`.
  void (*pass)(int radix, std::int64_t count, std::int64_t width, Planes roots, std::int64_t root_step,
               Planes x, Planes y);
  /// Multiplies each row of `x [count, width]` by its entry of `factors`. It reads beyond `x` as `pass` does.
  void (*scale_rows)(std::int64_t count, std::int64_t width, Planes factors, Planes x);

  template <Isa>
  static const FftLoops& get();
};

}  // namespace reel::cpu_backend
