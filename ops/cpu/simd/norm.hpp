#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Loops over `rows` dense rows of `channels`, with one parameter for each channel.
template <class T>
struct NormLoops {
  /// With u = a - a_shift: `sums` = sum(u), and `products` = sum(u (b - b_shift)).
  void (*sum_products)(const T* a, const T* a_shift, const T* b, const T* b_shift, std::int64_t rows,
                       std::int64_t channels, T* sums, T* products);
  /// `y = (x - mean) factor + offset`.
  void (*affine)(const T* x, const T* mean, const T* factor, const T* offset, std::int64_t rows,
                 std::int64_t channels, T* y);
  /// `y = (that + g scale) outer`.
  void (*gradient)(const T* x, const T* mean, const T* factor, const T* offset, const T* g, const T* scale,
                   const T* outer, std::int64_t rows, std::int64_t channels, T* y);

  template <Isa>
  static const NormLoops& get();
};

}  // namespace reel::cpu_backend
