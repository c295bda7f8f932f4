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
  /// `to[r * to_stride + c] = from[r * from_stride + c]`, likewise, for rows too short to be worth a
  /// `memcpy`.
  void (*copy_rows)(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride, std::int64_t rows,
                    std::int64_t columns);
  /// `memcpy` of 64 bytes or more, with stores that pass the caches by where the processor has those. Other
  /// threads see them only after `fence`.
  void (*stream)(const void* from, void* to, std::int64_t bytes);
  void (*fence)();

  template <Isa>
  static const CopyLoops& get();
};

}  // namespace reel::cpu_backend
