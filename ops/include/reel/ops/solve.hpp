#pragma once

#include <optional>

#include <reel/tensor.hpp>

/// Linear systems, for stacks of real matrices whose leading axes broadcast. A right-hand side `b` is
/// `[..., rows, columns]`, or one vector if its rank is 1.
///
/// A matrix that is singular, or not positive definite, is an `InvalidArgument` that gives its place in the
/// stack; a GPU throws it at the next read. Singular means a pivot that is 0 or NaN, so a matrix that is
/// nearly so gives huge numbers. The `try_` forms throw nothing for it.
namespace reel {

/// What the `try_` forms give.
struct SolverResult {
  /// NaN for each matrix that failed.
  Tensor value;
  /// For each matrix, a bool that says whether its value is finite.
  Tensor ok;
};

/// The x of `a x = b`, by elimination with partial pivoting.
REEL_API Tensor solve(const Tensor& a, const Tensor& b);
/// The same, for real-time threads and for batches of which some may fail.
REEL_API SolverResult try_solve(const Tensor& a, const Tensor& b);

/// Which elements of a matrix `solve_triangular` reads.
struct TriangularOptions {
  /// Whether those from the diagonal up, rather than down.
  bool upper = false;
  /// Whether the diagonal counts as ones.
  bool unit_diagonal = false;
};

/// The x of `a x = b` for a triangular `a`, by substitution.
REEL_API Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options = {});
/// The same, without an exception.
REEL_API SolverResult try_solve_triangular(const Tensor& a, const Tensor& b,
                                           const TriangularOptions& options = {});

/// The lower triangular l, with a positive diagonal, for which `l l^T` is the symmetric part of `x`.
REEL_API Tensor cholesky(const Tensor& x);
/// The same, without an exception.
REEL_API SolverResult try_cholesky(const Tensor& x);

/// The inverse of each matrix. To multiply by it, `solve` is faster and more accurate.
REEL_API Tensor inv(const Tensor& x);
/// The same, without an exception.
REEL_API SolverResult try_inv(const Tensor& x);

/// Which singular values count as zero.
struct MatrixRankOptions {
  /// Those up to this share of the greatest. By default the longer side of the matrix times its dtype's
  /// epsilon.
  std::optional<double> tolerance{};
};

/// The Moore-Penrose pseudoinverse of each matrix. Its gradient takes the rank to be constant.
REEL_API Tensor pinv(const Tensor& x, const MatrixRankOptions& options = {});
/// The x that minimizes `norm(a x - b)`, and is the shortest of those that do. `a` may have any shape and
/// rank.
REEL_API Tensor lstsq(const Tensor& a, const Tensor& b, const MatrixRankOptions& options = {});
/// The number of singular values of each matrix that do not count as zero, as int32.
REEL_API Tensor matrix_rank(const Tensor& x, const MatrixRankOptions& options = {});

}  // namespace reel
