#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Loops over one row of `length > 0`, which stays in the cache between their passes.
template <class T>
struct SoftmaxLoops {
  /// `y = softmax(x)`, or its logarithm. Gives the logarithm of the softmax at index `at`, or 0 if that is
  /// negative.
  T (*forward)(const T* x, std::int64_t length, bool log, std::int64_t at, T* y);
  void (*backward)(const T* dy, const T* y, std::int64_t length, bool log, T* dx);

  template <Isa>
  static const SoftmaxLoops& get();
};

}  // namespace reel::cpu_backend
