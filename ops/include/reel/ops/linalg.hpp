#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

namespace reel {

/// The sum of products over the last axis of `a` and the last but one of `b`, or its only one. The result has
/// the other axes of `a` and then those of `b`. Up to rank 2 that is `matmul`; a scalar just multiplies.
REEL_API Tensor dot(const Tensor& a, const Tensor& b);

/// The matrix of every element of `a` times every element of `b`. Both are flattened first.
REEL_API Tensor outer(const Tensor& a, const Tensor& b);

/// Each matrix of `x [..., m, n]` with zeros outside of its main diagonal, `lower` diagonals below it and
/// `upper` above. A negative count keeps that whole side.
REEL_API Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper);
/// Each matrix of `x` with zeros above a diagonal: 0 is the main one, and those above it are positive.
REEL_API Tensor tril(const Tensor& x, std::int64_t diagonal = 0);
/// Each matrix of `x` with zeros below a diagonal, numbered as for `tril`.
REEL_API Tensor triu(const Tensor& x, std::int64_t diagonal = 0);

/// The sum of products over `axis` of `a` and `b`, whose other axes broadcast. Of a complex `a` it takes the
/// conjugate. The axis counts from the end if it is negative.
REEL_API Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

/// The sum of products over each pair of `a_axes[i]` and `b_axes[i]`. The result has the other axes of `a`
/// and then those of `b`.
REEL_API Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes);

/// The cross product of the vectors of three elements along `axis`. The other axes broadcast.
REEL_API Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);

/// A view of `x` with its last two axes swapped.
REEL_API Tensor matrix_transpose(const Tensor& x);

/// The sum of a `diagonal` of each matrix.
REEL_API Tensor trace(const Tensor& x, std::int64_t offset = 0);

/// The determinant of each matrix of `x [..., n, n]`, by elimination with partial pivoting. On the CPU a
/// singular matrix has a first derivative too.
REEL_API Tensor det(const Tensor& x);

/// What `slogdet` gives.
struct Slogdet {
  /// 1 or -1, or 0 for a singular matrix.
  Tensor sign;
  /// The logarithm of the determinant's magnitude.
  Tensor log_abs_det;
};

/// The determinant of each matrix, in a form that neither overflows nor underflows.
REEL_API Slogdet slogdet(const Tensor& x);

/// Each matrix multiplied by itself `power` times. A negative power is that of the `inv`.
REEL_API Tensor matrix_power(const Tensor& x, int power);

/// The exponential of each matrix, `1 + x + x x / 2 + ...`, by scaling and squaring.
REEL_API Tensor matrix_exp(const Tensor& x);

/// The form of a QR decomposition.
struct QrOptions {
  /// Whether `q` is completed to a square, and `r` with rows of zeros.
  bool full_matrices = false;
};

/// What `qr` gives for `x [..., m, n]`, where k is `min(m, n)`, or m for full matrices.
struct Qr {
  /// `[..., m, k]`, with orthonormal columns.
  Tensor q;
  /// `[..., k, n]`, upper triangular, with no negative number on its diagonal.
  Tensor r;
};

/// Each matrix of `x` as `matmul(q, r)`, by Householder reflections: `q` is orthonormal however near to
/// singular `x` is. Gradients exist where the first `min(m, n)` columns of `x` are independent.
REEL_API Qr qr(const Tensor& x, const QrOptions& options = {});

/// The rows of each matrix of `x [..., count, length]` made orthonormal, each against those before it. It is
/// computed as a `qr`, so a row that depends on earlier ones gets some new direction.
REEL_API Tensor gram_schmidt(const Tensor& x);

}  // namespace reel
