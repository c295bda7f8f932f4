#pragma once

#include <algorithm>
#include <cstdint>

#include <Eigen/Core>
#include <cmath>

#include "../simd/linalg.hpp"
#include "matrix.hpp"

namespace reel::cpu_backend {

/// Householder reflections of row vectors, of which number i leaves the first i elements alone. Each panel of
/// them is `I - v^T t v`, with a direction in each row of v, so that it is applied by products.
template <class T>
class Reflections {
 public:
  static constexpr std::int64_t panel_size = 16;

  Reflections(CpuBackend& backend, std::int64_t count, std::int64_t length)
      : backend_(backend),
        loops_(backend.loops<LinalgLoops<T>>()),
        v_(backend, count, length),
        t_(backend, count, panel_size) {
    std::fill_n(v_.data, count * length, T{0});
    std::fill_n(t_.data, count * panel_size, T{0});
  }

  /// Number i is `I - weight(i) d^T d`, where d starts at element i.
  const T* direction(std::int64_t i) const { return &v_(i, i); }
  T weight(std::int64_t i) const { return t_(i, i % panel_size); }

  /// Makes number i, after those before it, so that it takes the vector whose elements from i on are at
  /// `tail` onto axis i. Gives the coordinate there.
  T make(std::int64_t i, const T* tail) const {
    using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
    const std::int64_t length = v_.columns - i;
    const Eigen::Map<const Vector> x(tail, length);
    const T unit = x.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
    if (unit == 0) return 0;
    Eigen::Map<Vector>(&v_(i, i), length) = x / unit;
    T* d = &v_(i, i);
    // Onto the side that is further away, so that nothing cancels.
    const T image = -std::copysign(std::sqrt(loops_.dot(d, d, length)), *d);
    *d -= image;
    const std::int64_t first = i - i % panel_size;
    t_(i, i - first) = -1 / (image * *d);
    for (std::int64_t earlier = first; earlier < i; ++earlier) {
      const T overlap = weight(i) * loops_.dot(d, &v_(earlier, i), length);
      for (std::int64_t k = first; k <= earlier; ++k) t_(k, i - first) -= t_(k, earlier - first) * overlap;
    }
    return image * unit;
  }

  /// Applies number i to each row.
  void reflect(std::int64_t i, const MatrixView<T>& rows) const {
    const std::int64_t length = v_.columns - i;
    for (std::int64_t r = 0; r < rows.rows; ++r) {
      T* tail = rows.row(r) + i;
      loops_.add_multiple(tail, -weight(i) * loops_.dot(direction(i), tail, length), direction(i), length);
    }
  }

  /// Applies the panel that starts with number `first` to each row, in its order or in the opposite one.
  void reflect_by_panel(std::int64_t first, const MatrixView<T>& rows, bool backward) const {
    const std::int64_t count = std::min(panel_size, v_.rows - first);
    if (rows.rows <= panel_size) {
      for (std::int64_t i = 0; i < count; ++i) reflect(first + (backward ? count - 1 - i : i), rows);
      return;
    }
    const MatrixView<T> v = v_.block(first, first, count, v_.columns - first);
    const MatrixView<T> t = t_.block(first, 0, count, count);
    const MatrixView<T> tails = rows.block(0, first, rows.rows, v.columns);
    const ScratchMatrix<T> along(backend_, rows.rows, count);
    const ScratchMatrix<T> weighted(backend_, rows.rows, count);
    Factorizations<T>::multiply(backend_, along, tails, v.transposed());
    Factorizations<T>::multiply(backend_, weighted, along, backward ? t.transposed() : t);
    Factorizations<T>::subtract_product(backend_, tails, weighted, v);
  }

  /// Applies all of them, from the last to the first. If the rows are the identity's, each panel can pass
  /// over those before it.
  void undo(const MatrixView<T>& rows, bool identity = false) const {
    for (std::int64_t first = round_up(v_.rows, panel_size) - panel_size; first >= 0; first -= panel_size)
      reflect_by_panel(first, identity ? rows.block(first, 0, rows.rows - first, rows.columns) : rows, true);
  }

 private:
  CpuBackend& backend_;
  const LinalgLoops<T>& loops_;
  ScratchMatrix<T> v_;
  ScratchMatrix<T> t_;
};

}  // namespace reel::cpu_backend
