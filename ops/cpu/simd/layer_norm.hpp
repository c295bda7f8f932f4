#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// What all rows of a layer normalization share. `scale` and `offset` may be null.
template <class T>
struct RowNorm {
  std::int64_t length;
  T epsilon;
  bool center;
  const T* scale;
  const T* offset;
};

/// Loops over one row, which stays in the cache between their passes.
template <class T>
struct LayerNormLoops {
  void (*forward)(const RowNorm<T>& norm, const T* x, T* y);
  /// Adds to `dscale` and `doffset`.
  void (*backward)(const RowNorm<T>& norm, const T* dy, const T* x, T* dx, T* dscale, T* doffset);

  template <Isa>
  static const LayerNormLoops& get();
};

}  // namespace reel::cpu_backend
