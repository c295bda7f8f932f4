// Eigen factors the blocks on the diagonal of a Cholesky factor. Its LU takes no panels, and calls malloc.

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "../products/gemm.hpp"
#include "../simd/linalg.hpp"
#include "matrix.hpp"
#include "reflections.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Up to this many rows or columns, plain loops beat products.
constexpr int64_t leaf = 16;

/// Where to cut a size that exceeds `leaf`.
int64_t first_half(int64_t size) { return round_up(size / 2, leaf); }

template <class T>
void run_product(CpuBackend& backend, const MatrixView<T>& c, const MatrixView<T>& a, const MatrixView<T>& b,
                 bool accumulate) {
  const Matrix<T> right{b.data, b.row_stride, c.columns == 1 ? 1 : b.column_stride};
  Product<T> p = product_of({a.data, a.row_stride, a.column_stride}, right, c.rows, a.columns, c.columns,
                            c.data, c.row_stride);
  p.accumulate = accumulate;
  multiply(backend, p);
}

template <class T>
void subtract_multiple(T* __restrict to, T factor, const T* __restrict from, int64_t count) {
  for (int64_t j = 0; j < count; ++j) to[j] -= factor * from[j];
}

/// Factors the columns from `first` up to `last`, and swaps whole rows.
template <class T>
T eliminate(CpuBackend& backend, const MatrixView<T>& m, int64_t first, int64_t last) {
  if (last - first > leaf) {
    const int64_t half = first_half(last - first);
    const int64_t middle = first + half;
    const T sign = eliminate(backend, m, first, middle);
    const MatrixView<T> right = m.block(first, middle, half, last - middle);
    Factorizations<T>::substitute(backend, m.block(first, first, half, half), false, true, right);
    Factorizations<T>::subtract_product(backend, m.block(middle, middle, m.rows - middle, last - middle),
                                        m.block(middle, first, m.rows - middle, half), right);
    return sign * eliminate(backend, m, middle, last);
  }
  T sign = 1;
  for (int64_t k = first; k < last; ++k) {
    int64_t best = k;
    T greatest = std::abs(m.row(k)[k]);
    for (int64_t i = k + 1; i < m.rows; ++i) {
      const T size = std::abs(m.row(i)[k]);
      best = size > greatest ? i : best;
      greatest = std::max(greatest, size);
    }
    if (best != k) {
      std::swap_ranges(m.row(k), m.row(k) + m.columns, m.row(best));
      sign = -sign;
    }
    const T* pivot = m.row(k) + k;
    if (*pivot == 0) continue;
    for (int64_t i = k + 1; i < m.rows; ++i) {
      T* below = m.row(i) + k;
      subtract_multiple(below + 1, *below /= *pivot, pivot + 1, last - k - 1);
    }
  }
  return sign;
}

}  // namespace

template <class T>
void Factorizations<T>::multiply(CpuBackend& backend, const MatrixView<T>& c, const MatrixView<T>& a,
                                 const MatrixView<T>& b) {
  run_product(backend, c, a, b, false);
}

template <class T>
void Factorizations<T>::subtract_product(CpuBackend& backend, const MatrixView<T>& c, const MatrixView<T>& a,
                                         const MatrixView<T>& b) {
  const ScratchMatrix<T> negated(backend, a.rows, a.columns);
  negated.assign([&](int64_t i, int64_t j) { return -a(i, j); });
  run_product<T>(backend, c, negated, b, true);
}

template <class T>
void Factorizations<T>::substitute(CpuBackend& backend, const MatrixView<T>& a, bool upper,
                                   bool unit_diagonal, const MatrixView<T>& b) {
  if (a.rows <= leaf) {
    return backend.threads().for_ranges(b.columns, a.rows * a.rows, [&](int64_t begin, int64_t end) {
      backend.loops<LinalgLoops<T>>().substitute({a.data, a.row_stride, a.column_stride, 0}, a.rows, upper,
                                                 unit_diagonal, b.data + begin, b.row_stride, end - begin);
    });
  }
  const int64_t half = first_half(a.rows);
  // The first row and the number of rows of the part that is solved first, and of the other.
  const auto [known, known_rows] = upper ? std::pair(half, a.rows - half) : std::pair(int64_t{0}, half);
  const auto [rest, rest_rows] = upper ? std::pair(int64_t{0}, half) : std::pair(half, a.rows - half);
  const MatrixView<T> solved = b.block(known, 0, known_rows, b.columns);
  const MatrixView<T> others = b.block(rest, 0, rest_rows, b.columns);
  substitute(backend, a.block(known, known, known_rows, known_rows), upper, unit_diagonal, solved);
  subtract_product(backend, others, a.block(rest, known, rest_rows, known_rows), solved);
  substitute(backend, a.block(rest, rest, rest_rows, rest_rows), upper, unit_diagonal, others);
}

template <class T>
T Factorizations<T>::factor_lu(CpuBackend& backend, const MatrixView<T>& system) {
  return eliminate(backend, system, 0, system.rows);
}

template <class T>
void Factorizations<T>::solve_lu(CpuBackend& backend, const MatrixView<T>& system) {
  const int64_t n = system.rows;
  for (const bool upper : {false, true})
    substitute(backend, system.block(0, 0, n, n), upper, !upper, system.block(0, n, n, system.columns - n));
}

template <class T>
bool Factorizations<T>::factor_cholesky(CpuBackend& backend, const MatrixView<T>& a) {
  if (a.rows <= leaf) {
    // Eigen's columns are these rows, so its lower triangle is the upper one.
    using Square = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, leaf, leaf>;
    Eigen::Map<Square, Eigen::Unaligned, Eigen::OuterStride<>> block(a.data, a.rows, a.rows,
                                                                     Eigen::OuterStride<>(a.row_stride));
    const Eigen::LLT<Square> factor(block);
    block = factor.matrixLLT();
    return factor.info() == Eigen::Success && !block.diagonal().hasNaN();
  }
  const int64_t half = first_half(a.rows);
  const int64_t rest = a.rows - half;
  const MatrixView<T> first = a.block(0, 0, half, half);
  const MatrixView<T> beside = a.block(0, half, half, rest);
  if (!factor_cholesky(backend, first)) return false;
  substitute(backend, first.transposed(), false, false, beside);
  subtract_product(backend, a.block(half, half, rest, rest), beside.transposed(), beside);
  return factor_cholesky(backend, a.block(half, half, rest, rest));
}

// It works on the transposes, whose rows are consecutive.
template <class T>
void Factorizations<T>::factor_qr(CpuBackend& backend, const MatrixView<T>& a, const MatrixView<T>& q,
                                  const MatrixView<T>& r) {
  const int64_t m = a.rows;
  const int64_t n = a.columns;
  const ScratchMatrix<T> columns(backend, n, m);
  const auto rows = [&](int64_t first, int64_t last) { return columns.block(first, 0, last - first, m); };
  const Reflections<T> reflections(backend, n, m);
  columns.assign(a.transposed());
  for (int64_t first = 0; first < n; first += Reflections<T>::panel_size) {
    const int64_t next = std::min(n, first + Reflections<T>::panel_size);
    for (int64_t i = first; i < next; ++i) {
      columns(i, i) = reflections.make(i, &columns(i, i));
      reflections.reflect(i, rows(i + 1, next));
    }
    reflections.reflect_by_panel(first, rows(next, n), false);
  }
  const ScratchMatrix<T> basis(backend, q.columns, m);
  basis.set_identity();
  reflections.undo(basis, true);
  const auto sign = [&](int64_t i) { return i < n && columns(i, i) < 0 ? T{-1} : T{1}; };
  q.assign([&](int64_t i, int64_t j) { return sign(j) * basis(j, i); });
  r.assign([&](int64_t i, int64_t j) { return j < i ? T{0} : sign(i) * columns(j, i); });
}

// Higham (2005): the [13/13] Padé approximant of a / 2^s, squared s times.
template <class T>
void Factorizations<T>::exponential(CpuBackend& backend, const MatrixView<T>& a, const MatrixView<T>& y) {
  constexpr double greatest_norm = 5.371920351148152;
  constexpr std::size_t degree = 13;
  std::array<double, degree + 1> c{1};
  for (std::size_t k = 1; k <= degree; ++k)
    c.at(k) =
        c.at(k - 1) * static_cast<double>(degree - k + 1) / static_cast<double>(k * (2 * degree - k + 1));
  const int64_t n = a.rows;
  double norm = 0;
  for (int64_t i = 0; i < n; ++i) {
    double total = 0;
    for (int64_t j = 0; j < n; ++j) total += std::abs(a(i, j));
    if (!std::isfinite(total)) return y.fill(std::numeric_limits<T>::quiet_NaN());
    norm = std::max(norm, total);
  }
  const int squarings = norm > greatest_norm ? std::ilogb(norm / greatest_norm) + 1 : 0;

  const ScratchMatrix<T> memory(backend, 7 * n, n);
  const auto part = [&](int64_t i) { return memory.block(i * n, 0, n, n); };
  const std::array power{part(0), part(1), part(2), part(3)};  // 1, 2, 4 and 6.
  power[0].assign([&](int64_t i, int64_t j) { return std::ldexp(a(i, j), -squarings); });
  multiply(backend, power[1], power[0], power[0]);
  multiply(backend, power[2], power[1], power[1]);
  multiply(backend, power[3], power[2], power[1]);
  // The sum over even k of c[first + k] a^k.
  const auto polynomial = [&](const MatrixView<T>& to, std::size_t first) {
    const auto terms = [&](std::size_t k, int64_t i, int64_t j) {
      return c.at(k + 2) * power[1](i, j) + c.at(k + 4) * power[2](i, j) + c.at(k + 6) * power[3](i, j);
    };
    y.assign([&](int64_t i, int64_t j) { return static_cast<T>(terms(first + 6, i, j)); });
    to.assign([&](int64_t i, int64_t j) {
      return static_cast<T>(terms(first, i, j) + (i == j ? c.at(first) : 0));
    });
    run_product(backend, to, power[3], y, true);
  };
  const MatrixView<T> even = part(4);
  const MatrixView<T> odd = part(5);
  MatrixView<T> spare = part(6);
  polynomial(even, 0);
  polynomial(spare, 1);
  multiply(backend, odd, power[0], spare);

  const MatrixView<T> system{memory.data, n, 2 * n};
  system.assign(
      [&](int64_t i, int64_t j) { return j < n ? even(i, j) - odd(i, j) : even(i, j - n) + odd(i, j - n); });
  factor_lu(backend, system);
  solve_lu(backend, system);
  MatrixView<T> result = system.block(0, n, n, n);
  for (int i = 0; i < squarings; ++i) {
    multiply(backend, spare, result, result);
    std::swap(result, spare);
  }
  y.assign(result);
}

template struct Factorizations<float>;
template struct Factorizations<double>;

}  // namespace reel::cpu_backend
