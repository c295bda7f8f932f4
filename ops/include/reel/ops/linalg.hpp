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

/// The determinant of each matrix of `x [..., n, n]`, by elimination with partial pivoting. Gradients exist
/// where the first n - 1 columns are independent.
REEL_API Tensor det(const Tensor& x);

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
