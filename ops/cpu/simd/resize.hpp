#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

template <class T>
struct ResizeLoops {
  /// Pixel p of `dx` is the sum of the pixels from `bounds[p]` up to `bounds[p + 1]` in `rows` rows of `dy`.
  void (*sum_boxes)(const T* dy, std::int64_t row_stride, std::int64_t rows, const std::int64_t* bounds,
                    std::int64_t pixels, std::int64_t channels, T* dx);

  template <Isa>
  static const ResizeLoops& get();
};

}  // namespace reel::cpu_backend
