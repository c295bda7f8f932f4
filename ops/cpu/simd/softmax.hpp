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
  /// `y = factor x`.
  void (*scale)(const T* x, T factor, std::int64_t length, T* y);
  /// Adds `bias` to `x`; where it is minus infinity, so is the sum. Says whether any sum is not.
  bool (*add_bias)(const T* bias, std::int64_t length, T* x);

  template <Isa>
  static const SoftmaxLoops& get();
};

}  // namespace reel::cpu_backend
