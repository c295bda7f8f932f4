#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

template <class T>
struct ResizeLoops {
  /// A weighted sum of `count` neighbours, from pixel `first` on.
  struct Blend {
    std::int64_t first;
    std::int64_t count;
    const T* weights;
  };

  /// Pixel p of `dx` is the sum of the pixels from `bounds[p]` up to `bounds[p + 1]` in `rows` rows of `dy`.
  void (*sum_boxes)(const T* dy, std::int64_t row_stride, std::int64_t rows, const std::int64_t* bounds,
                    std::int64_t pixels, std::int64_t channels, T* dx);

  /// Pixel p of `y` is `blends[p]` of the pixels of `x`. A pixel is `channels` values, and may be a whole
  /// row. Whole registers are read wherever they end within the `readable` values of `x`.
  void (*blend)(const T* x, std::int64_t readable, const Blend* blends, std::int64_t pixels,
                std::int64_t channels, T* y);

  template <Isa>
  static const ResizeLoops& get();
};

}  // namespace reel::cpu_backend
