#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

template <class T>
struct CopyLoops {
  /// `to[c * to_stride + r] = from[r * from_stride + c]`. It moves bits, and so serves any dtype of this
  /// size.
  void (*transpose)(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride, std::int64_t rows,
                    std::int64_t columns);

  template <Isa>
  static const CopyLoops& get();
};

}  // namespace reel::cpu_backend
