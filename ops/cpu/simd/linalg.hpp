#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Where the elements of a matrix, or of each of a stack of them, lie.
template <class T>
struct MatrixPlaces {
  const T* first;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t matrix_stride;
};

/// Row i becomes `cosine i + sine j`, and row j becomes `cosine j - sine i`.
template <class T>
struct RowRotation {
  std::int64_t i;
  std::int64_t j;
  T cosine;
  T sine;
};

template <class T>
struct LinalgLoops {
  /// The most rows, and the most right-hand sides, of `solve_small`.
  static constexpr std::int64_t max_small = 12;

  T (*dot)(const T* a, const T* b, std::int64_t count);
  void (*add_multiple)(T* to, T factor, const T* from, std::int64_t count);
  void (*rotate)(const RowRotation<T>* rotations, std::int64_t count, T* rows, std::int64_t row_stride,
                 std::int64_t columns);
  /// Replaces b `[n, columns]` by the x of a x = b, for one triangle of a.
  void (*substitute)(const MatrixPlaces<T>& a, std::int64_t n, bool upper, bool unit_diagonal, T* b,
                     std::int64_t b_stride, std::int64_t columns);
  /// Solves `count` systems, one in each lane, into the dense x `[count, n, k]`. Gives the first that is
  /// singular, or `count`. The solutions of those are NaN.
  std::int64_t (*solve_small)(const MatrixPlaces<T>& a, const MatrixPlaces<T>& b, std::int64_t count,
                              std::int64_t n, std::int64_t k, T* x);

  template <Isa>
  static const LinalgLoops& get();
};

}  // namespace reel::cpu_backend
