#include "qr_iteration.hpp"

#include <cmath>
#include <limits>

#include <Eigen/Jacobi>
#include <utility>

#include "../simd/linalg.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

/// Whether `x` is lost in the rounding of its neighbours, or so small that its powers could underflow.
bool is_negligible(double x, double neighbours) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  return std::abs(x) <= epsilon * std::max(neighbours, epsilon);
}

/// The eigenvalue of `[a b; b c]` that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  const double half_gap = (a - c) / 2;
  return c - b * b / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + b * b), half_gap));
}

struct Givens {
  double cosine;
  double sine;
  double length;
};

/// Rotations of a matrix's rows are collected, and then go through one strip of columns at a time, which
/// stays in the cache.
class RotatedRows {
 public:
  RotatedRows(CpuBackend& backend, const MatrixView<double>& rows)
      : backend_(backend), rows_(rows), pending_(backend.pool(), sweeps_at_once * rows.rows) {}

  /// The rotation that takes (x, y) to (length, 0), which rows i and j get too.
  Givens rotate(int64_t i, int64_t j, double x, double y) {
    Eigen::JacobiRotation<double> rotation;
    double length = 0;
    rotation.makeGivens(x, y, &length);
    if (count_ == sweeps_at_once * rows_.rows) flush();
    pending_.data()[count_++] = {i, j, rotation.c(), -rotation.s()};
    return {rotation.c(), -rotation.s(), length};
  }

  void flush() {
    constexpr int64_t strip = 64;
    const auto apply = backend_.loops<LinalgLoops<double>>().rotate;
    const auto apply_to_strips = [&](int64_t begin, int64_t end) {
      for (int64_t j = begin * strip; j < end * strip; j += strip)
        apply(pending_.data(), count_, rows_.data + j, rows_.row_stride, std::min(strip, rows_.columns - j));
    };
    backend_.threads().for_ranges(ceil_div(rows_.columns, strip), count_ * strip, apply_to_strips);
    count_ = 0;
  }

 private:
  static constexpr int64_t sweeps_at_once = 16;

  CpuBackend& backend_;
  MatrixView<double> rows_;
  detail::Scratch<RowRotation<double>> pending_;
  int64_t count_ = 0;
};

/// Calls `step(first, last)` on the last block that no negligible element of e splits, until there is none.
template <class Step>
bool deflate(const double* d, double* e, int64_t n, const Step& step) {
  constexpr int64_t max_steps_per_value = 30;
  int64_t steps = 0;
  for (int64_t last = n - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(e[first - 1], std::abs(d[first - 1]) + std::abs(d[first]))) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      --last;
    } else if (++steps > max_steps_per_value * n) {
      return false;
    } else {
      step(first, last);
    }
  }
  return true;
}

/// If an element of d is negligible, makes it 0, splits the block there and gives true.
bool split_at_zero(double* d, double* e, int64_t first, int64_t last, RotatedRows& left, RotatedRows& right) {
  for (int64_t i = first; i <= last; ++i) {
    if (!is_negligible(d[i], (i > first ? std::abs(e[i - 1]) : 0) + (i < last ? std::abs(e[i]) : 0)))
      continue;
    d[i] = 0;
    // Its neighbour is chased along the row; or in the last one, up the column.
    const bool along_row = i < last;
    double stray = std::exchange(e[along_row ? i : i - 1], 0);
    for (int64_t j = along_row ? i + 1 : i - 1;; j += along_row ? 1 : -1) {
      const auto [c, s, length] = (along_row ? left : right).rotate(j, i, d[j], stray);
      d[j] = length;
      if (j == (along_row ? last : first)) return true;
      double& next = e[along_row ? j : j - 1];
      stray = -s * next;
      next *= c;
    }
  }
  return false;
}

}  // namespace

bool diagonalize_tridiagonal(CpuBackend& backend, double* d, double* e, const MatrixView<double>& z) {
  RotatedRows rows(backend, z);
  const bool converged = deflate(d, e, z.rows, [&](int64_t first, int64_t last) {
    double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
    double bulge = e[first];
    for (int64_t k = first; k < last; ++k) {
      const auto [c, s, length] = rows.rotate(k, k + 1, x, bulge);
      if (k > first) e[k - 1] = length;
      const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
      d[k] += s * mixed;
      d[k + 1] -= s * mixed;
      x = e[k] = c * mixed - e[k];
      if (k + 1 == last) break;
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
  });
  rows.flush();
  return converged;
}

bool diagonalize_bidiagonal(CpuBackend& backend, double* d, double* e, const MatrixView<double>& left,
                            const MatrixView<double>& right) {
  RotatedRows from_left(backend, left);
  RotatedRows from_right(backend, right);
  const bool converged = deflate(d, e, left.rows, [&](int64_t first, int64_t last) {
    if (split_at_zero(d, e, first, last, from_left, from_right)) return;
    // The shift is that of B^T B.
    const auto squared = [&](int64_t i) { return d[i] * d[i] + (i > first ? e[i - 1] * e[i - 1] : 0); };
    double x = squared(first) - wilkinson_shift(squared(last - 1), d[last - 1] * e[last - 1], squared(last));
    double bulge = d[first] * e[first];
    for (int64_t k = first; k < last; ++k) {
      const Givens r = from_right.rotate(k, k + 1, x, bulge);
      if (k > first) e[k - 1] = r.length;
      const Givens l = from_left.rotate(k, k + 1, r.cosine * d[k] + r.sine * e[k], r.sine * d[k + 1]);
      const double above = r.cosine * e[k] - r.sine * d[k];
      const double below = r.cosine * d[k + 1];
      d[k] = l.length;
      d[k + 1] = l.cosine * below - l.sine * above;
      x = e[k] = l.cosine * above + l.sine * below;
      if (k + 1 == last) break;
      bulge = l.sine * e[k + 1];
      e[k + 1] *= l.cosine;
    }
  });
  from_left.flush();
  from_right.flush();
  return converged;
}

}  // namespace reel::cpu_backend
