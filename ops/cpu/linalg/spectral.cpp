// Reflections reduce a matrix to two diagonals, and QR iteration to one. Vectors are rows throughout.
//
// Eigen's own solvers call malloc, and the only SVD of version 3.4.0 that suits large matrices, BDCSVD, is
// wrong for many sparse ones.

#include "spectral.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "qr_iteration.hpp"
#include "reflections.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;
using Rows = MatrixView<double>;

/// Divides a dense matrix by the power of two that brings its greatest element near 1, and gives the
/// exponent.
int normalize_scale(const Rows& a) {
  double* const end = a.row(a.rows);
  double greatest = 0;
  for (const double* x = a.data; x < end; ++x) greatest = std::max(greatest, std::abs(*x));
  const int exponent = greatest > 0 ? std::ilogb(greatest) : 0;
  // In two steps, since the factor itself may be a denormal.
  const double half = std::ldexp(1.0, -exponent / 2);
  const double rest = std::ldexp(1.0, exponent / 2 - exponent);
  for (double* x = a.data; x < end; ++x) *x = *x * half * rest;
  return exponent;
}

/// The first rows of an identity matrix, with a stride that spreads a column over the sets of the cache.
class Basis {
 public:
  Basis(CpuBackend& backend, int64_t count, int64_t length)
      : memory_(backend, count, length + padding), rows_(memory_.block(0, 0, count, length)) {
    rows_.set_identity();
  }

  const Rows& rows() const { return rows_; }
  Rows columns(int64_t first, int64_t last) const { return rows_.block(0, first, rows_.rows, last - first); }

  /// The sign of the first element of row i that is the greatest but for rounding.
  double leading_sign(int64_t i) const {
    constexpr double tie = 1 - 1e-10;
    const double* x = rows_.row(i);
    double greatest = 0;
    for (int64_t j = 0; j < rows_.columns; ++j) greatest = std::max(greatest, std::abs(x[j]));
    while (std::abs(*x) < tie * greatest) ++x;
    return std::copysign(1.0, *x);
  }

 private:
  static constexpr int64_t padding = 8;

  ScratchMatrix<double> memory_;
  Rows rows_;
};

/// Writes the numbers below n in the order of their keys.
template <class Key>
void sort_places(int64_t* places, int64_t n, const Key& key) {
  std::iota(places, places + n, 0);
  std::sort(places, places + n,
            [&](int64_t i, int64_t j) { return std::pair(key(i), i) < std::pair(key(j), j); });
}

/// Reflects the upper triangle of the symmetric `a` from both sides. The reflections start at element 1.
void tridiagonalize(CpuBackend& backend, const Rows& a, const Reflections<double>& reflections, double* d,
                    double* e) {
  const auto& loops = backend.loops<LinalgLoops<double>>();
  const detail::Scratch<double> scratch(backend.pool(), a.rows);
  double* w = scratch.data();
  for (int64_t k = 0; k + 1 < a.rows; ++k) {
    e[k] = reflections.make(k, &a(k, k + 1));
    const double* v = reflections.direction(k);
    const double weight = reflections.weight(k);
    const int64_t n = a.rows - k - 1;
    const Rows rest = a.block(k + 1, k + 1, n, n);
    // With p = weight rest v and w = p - (weight / 2) (p . v) v, the rest loses v^T w + w^T v.
    std::fill_n(w, n, 0.0);
    for (int64_t i = 0; i < n; ++i) {
      w[i] += weight * loops.dot(&rest(i, i), v + i, n - i);
      loops.add_multiple(w + i + 1, weight * v[i], &rest(i, i) + 1, n - i - 1);
    }
    loops.add_multiple(w, -weight / 2 * loops.dot(w, v, n), v, n);
    for (int64_t i = 0; i < n; ++i) {
      loops.add_multiple(&rest(i, i), -v[i], w + i, n - i);
      loops.add_multiple(&rest(i, i), -w[i], v + i, n - i);
    }
  }
  for (int64_t k = 0; k < a.rows; ++k) d[k] = a(k, k);
}

/// Reflects the rows of the wide `a` by `along`, and its columns from element 1 on by `across`, until only
/// the diagonal d and the subdiagonal e are left.
void bidiagonalize(CpuBackend& backend, const Rows& a, const Reflections<double>& along,
                   const Reflections<double>& across, double* d, double* e) {
  const auto& loops = backend.loops<LinalgLoops<double>>();
  const detail::Scratch<double> scratch(backend.pool(), a.columns);
  double* line = scratch.data();
  for (int64_t k = 0;; ++k) {
    d[k] = along.make(k, &a(k, k));
    if (k + 1 == a.rows) return;
    const Rows rest = a.block(k + 1, k + 1, a.rows - k - 1, a.columns - k - 1);
    along.reflect(k, a.block(k + 1, 0, rest.rows, a.columns));
    for (int64_t i = 0; i < rest.rows; ++i) line[i] = a(k + 1 + i, k);
    e[k] = across.make(k, line);
    const double* v = across.direction(k);
    std::fill_n(line, rest.columns, 0.0);
    for (int64_t i = 0; i < rest.rows; ++i) loops.add_multiple(line, v[i], rest.row(i), rest.columns);
    for (int64_t i = rest.rows - 1; i >= 0; --i)
      loops.add_multiple(rest.row(i), -across.weight(k) * v[i], line, rest.columns);
  }
}

}  // namespace

bool decompose_symmetric(CpuBackend& backend, const Rows& a, double* values, double* vectors) {
  const int64_t n = a.rows;
  const ScratchMatrix<double> symmetric(backend, n, n);
  symmetric.assign([&](int64_t i, int64_t j) { return a(i, j) / 2 + a(j, i) / 2; });
  const int exponent = normalize_scale(symmetric);
  const ScratchMatrix<double> diagonals(backend, 2, n);
  double* d = diagonals.row(0);
  const Reflections<double> reflections(backend, n - 1, n - 1);
  tridiagonalize(backend, symmetric, reflections, d, diagonals.row(1));
  const Basis basis(backend, n, n);
  if (!diagonalize_tridiagonal(backend, d, diagonals.row(1), basis.rows())) return false;
  reflections.undo(basis.columns(1, n));

  const detail::Scratch<int64_t> scratch(backend.pool(), n);
  const int64_t* order = scratch.data();
  sort_places(scratch.data(), n, [&](int64_t i) { return d[i]; });
  double* signs = diagonals.row(1);
  for (int64_t i = 0; i < n; ++i) {
    values[i] = std::ldexp(d[order[i]], exponent);
    signs[i] = basis.leading_sign(order[i]);
  }
  Rows{vectors, n, n}.assign([&](int64_t i, int64_t j) { return signs[j] * basis.rows()(order[j], i); });
  return true;
}

bool decompose_singular(CpuBackend& backend, const Rows& a, double* u, double* s, double* vh) {
  const bool tall = a.rows >= a.columns;
  const int64_t n = std::min(a.rows, a.columns);
  const int64_t length = std::max(a.rows, a.columns);
  const ScratchMatrix<double> wide(backend, n, length);
  wide.assign(tall ? a.transposed() : a);
  const int exponent = normalize_scale(wide);
  const ScratchMatrix<double> diagonals(backend, 2, n);
  double* d = diagonals.row(0);
  const Reflections<double> along(backend, n, length);
  const Reflections<double> across(backend, n - 1, n - 1);
  bidiagonalize(backend, wide, along, across, d, diagonals.row(1));
  const Basis long_vectors(backend, n, length);
  const Basis short_vectors(backend, n, n);
  if (!diagonalize_bidiagonal(backend, d, diagonals.row(1), long_vectors.columns(0, n), short_vectors.rows()))
    return false;
  along.undo(long_vectors.rows());
  across.undo(short_vectors.columns(1, n));

  const Basis& left = tall ? long_vectors : short_vectors;
  const Basis& right = tall ? short_vectors : long_vectors;
  const detail::Scratch<int64_t> scratch(backend.pool(), n);
  const int64_t* order = scratch.data();
  sort_places(scratch.data(), n, [&](int64_t i) { return -std::abs(d[i]); });
  double* signs = diagonals.row(1);
  for (int64_t i = 0; i < n; ++i) {
    s[i] = std::ldexp(std::abs(d[order[i]]), exponent);
    signs[i] = left.leading_sign(order[i]);
  }
  Rows{u, a.rows, n}.assign([&](int64_t i, int64_t j) { return signs[j] * left.rows()(order[j], i); });
  Rows{vh, n, a.columns}.assign([&](int64_t i, int64_t j) {
    return (d[order[i]] < 0 ? -signs[i] : signs[i]) * right.rows()(order[i], j);
  });
  return true;
}

}  // namespace reel::cpu_backend
