#pragma once

#include <algorithm>
#include <cstdint>

#include <reel/detail/pool.hpp>

#include "../backend.hpp"

// Factorizations of one matrix. The large ones recurse or go in panels, so that most of their work is
// products. All memory comes from the backend's pool.
namespace reel::cpu_backend {

/// A view. One that is written has consecutive columns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = columns;
  std::int64_t column_stride = 1;

  T& operator()(std::int64_t i, std::int64_t j) const noexcept {
    return data[i * row_stride + j * column_stride];
  }
  T* row(std::int64_t i) const noexcept { return data + i * row_stride; }
  MatrixView transposed() const noexcept { return {data, columns, rows, column_stride, row_stride}; }
  MatrixView block(std::int64_t i, std::int64_t j, std::int64_t height, std::int64_t width) const noexcept {
    return {row(i) + j * column_stride, height, width, row_stride, column_stride};
  }

  /// Sets each element to `f(i, j)`, in tiles, in case `f` reads a transposed matrix.
  template <class F>
  void assign(const F& f) const {
    constexpr std::int64_t tile = 8;  // So many lines stay in the first-level cache at any stride.
    const std::int64_t width = rows > tile ? tile : columns;
    for (std::int64_t top = 0; top < rows; top += tile) {
      for (std::int64_t left = 0; left < columns; left += width) {
        for (std::int64_t i = top; i < std::min(rows, top + tile); ++i) {
          for (std::int64_t j = left; j < std::min(columns, left + width); ++j) row(i)[j] = f(i, j);
        }
      }
    }
  }
  void fill(T value) const {
    assign([=](std::int64_t, std::int64_t) { return value; });
  }
  void set_identity() const {
    assign([](std::int64_t i, std::int64_t j) { return i == j ? T{1} : T{0}; });
  }
};

/// A matrix with memory of its own, which is not yet written.
template <class T>
class ScratchMatrix : detail::Scratch<T>, public MatrixView<T> {
 public:
  ScratchMatrix(CpuBackend& backend, std::int64_t height, std::int64_t width)
      : detail::Scratch<T>(backend.pool(), height * width),
        MatrixView<T>{detail::Scratch<T>::data(), height, width} {}

  using MatrixView<T>::data;
};

template <class T>
struct Factorizations {
  /// c = a b, and c -= a b.
  static void multiply(CpuBackend& backend, const MatrixView<T>& c, const MatrixView<T>& a,
                       const MatrixView<T>& b);
  static void subtract_product(CpuBackend& backend, const MatrixView<T>& c, const MatrixView<T>& a,
                               const MatrixView<T>& b);

  /// Replaces b by the x of a x = b, reading one triangle of a.
  static void substitute(CpuBackend& backend, const MatrixView<T>& a, bool upper, bool unit_diagonal,
                         const MatrixView<T>& b);

  /// `system` is [a | b], with a square. Replaces a by its LU factors, and swaps the rows of b as those of a.
  /// Gives the sign of that permutation.
  static T factor_lu(CpuBackend& backend, const MatrixView<T>& system);
  /// After that, replaces b by the x of a x = b.
  static void solve_lu(CpuBackend& backend, const MatrixView<T>& system);

  /// Replaces the upper triangle of the symmetric a by the u of a = u^T u. False if there is none.
  static bool factor_cholesky(CpuBackend& backend, const MatrixView<T>& a);

  /// As `kernels::Qr` and `kernels::MatrixExp`.
  static void factor_qr(CpuBackend& backend, const MatrixView<T>& a, const MatrixView<T>& q,
                        const MatrixView<T>& r);
  static void exponential(CpuBackend& backend, const MatrixView<T>& a, const MatrixView<T>& y);
};

}  // namespace reel::cpu_backend
