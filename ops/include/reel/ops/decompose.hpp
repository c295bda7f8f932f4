#pragma once

#include <reel/tensor.hpp>

/// Spectral decompositions of stacks of real matrices. A matrix that is not finite gives NaNs.
///
/// The greatest element of each eigenvector, or of each column of `u`, is positive; of equal ones, the first.
/// Where values are equal, their vectors are any orthonormal basis of their space, and the gradient leaves
/// out rotations within it. That is the right first derivative of whatever does not depend on that basis.
namespace reel {

/// What `eigh` gives for `x [..., n, n]`.
struct Eigh {
  /// `[..., n]`, from the least to the greatest.
  Tensor values;
  /// `[..., n, n]`, with one of length 1 in each column.
  Tensor vectors;
};

/// The eigenvalues and eigenvectors of the symmetric part of each matrix, `(x + x^T) / 2`.
REEL_API Eigh eigh(const Tensor& x);
/// Only the values.
REEL_API Tensor eigvalsh(const Tensor& x);

/// The form of a singular value decomposition.
struct SvdOptions {
  /// Whether `u` and `vh` are completed to squares.
  bool full_matrices = false;
};

/// What `svd` gives for `x [..., m, n]`, where k is `min(m, n)`.
struct Svd {
  /// `[..., m, k]`, with orthonormal columns.
  Tensor u;
  /// `[..., k]`, from the greatest to the least.
  Tensor s;
  /// `[..., k, n]`, with orthonormal rows.
  Tensor vh;
};

/// Each matrix as `u diag(s) vh`.
REEL_API Svd svd(const Tensor& x, const SvdOptions& options = {});
/// Only the singular values.
REEL_API Tensor svdvals(const Tensor& x);

}  // namespace reel
