#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// An operand of an element-wise loop. Element i of row r is `data[r * row_stride + i * step]`; `step` is 0
/// or 1.
template <class T>
struct MapOperand {
  const T* data;
  std::int64_t row_stride;
  std::int64_t step;
};

/// Computes one formula for `rows` rows of `length` elements into `out`, which may be an operand. Its rows
/// are `out_stride` apart.
template <class T>
using MapLoop = void (*)(const MapOperand<T>* operands, T* out, std::int64_t rows, std::int64_t length,
                         std::int64_t out_stride);

template <class T>
struct ElementwiseLoops {
  /// By row of elementwise.def; null where the row does not take T.
  const MapLoop<T>* rows;

  template <Isa>
  static const ElementwiseLoops& get();
};

}  // namespace reel::cpu_backend
