#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <reel/kernel.hpp>

/// These kernels take stacks of matrices of one float dtype, whose leading axes are equal.
///
/// Those with an `op` fill the result of a matrix that is singular, or not positive definite, with NaN.
/// Unless `op` is empty they also report it, under that name, which must outlive every tape.
namespace reel::kernels {

/// Throws the error for matrix number `matrix` of a stack.
[[noreturn]] REEL_API void refuse_matrix(std::string_view op, std::int64_t matrix);

/// `MatMul` by plain sums, whatever the thread's precision.
REEL_API Tensor exact_product(const Tensor& a, const Tensor& b);

/// (a [..., n, n], b [..., n, k]) -> x with a x = b, by LU with partial pivoting.
struct REEL_API Solve {
  static constexpr std::string_view name = "solve";
  std::string_view op{};
  static TensorSpec infer(Inputs inputs);
  /// The same without reports; and that for the transposed matrices.
  static Solve quiet() { return {}; }
  static Solve transposed() { return {}; }
  /// `a` with zeros where the kernel does not read it.
  static Tensor read(const Tensor& a) { return a; }
};

/// The same for one triangle of a.
struct REEL_API SolveTriangular {
  static constexpr std::string_view name = "solve_triangular";
  bool upper = false;
  bool unit_diagonal = false;
  std::string_view op{};
  static TensorSpec infer(Inputs inputs) { return Solve::infer(inputs); }
  SolveTriangular quiet() const { return {upper, unit_diagonal}; }
  SolveTriangular transposed() const { return {!upper, unit_diagonal}; }
  Tensor read(const Tensor& a) const;
};

/// (a [..., n, n]) -> the lower triangular l with l l^T = (a + a^T) / 2.
struct REEL_API Cholesky {
  static constexpr std::string_view name = "cholesky";
  std::string_view op{};
  static TensorSpec infer(Inputs inputs);
};

/// (a [..., n, n]) -> (det, its sign, the logarithm of its magnitude).
struct REEL_API Determinant {
  static constexpr std::string_view name = "determinant";
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

/// (a [..., n, n]) -> det(a) a^-T, or its limit where a is singular: the gradient of the determinant.
struct REEL_API Cofactors {
  static constexpr std::string_view name = "cofactors";
  static TensorSpec infer(Inputs inputs);
};

/// (a [..., n, n]) -> e^a.
struct REEL_API MatrixExp {
  static constexpr std::string_view name = "matrix_exp";
  static TensorSpec infer(Inputs inputs);
};

/// (a [..., m, n]) -> (q [..., m, w], r [..., n, n]), where m >= n >= 1, and w is n, or m if q is `complete`.
struct REEL_API Qr {
  static constexpr std::string_view name = "qr";
  bool complete = false;
  std::array<TensorSpec, 2> infer(Inputs inputs) const;
  /// The same with ops, for any backend.
  std::array<Tensor, 2> compose(const Tensor& a) const;
};

/// (a [..., n, n]) -> (values [..., n], vectors [..., n, n]), as for the op.
struct REEL_API Eigh {
  static constexpr std::string_view name = "eigh";
  static std::array<TensorSpec, 2> infer(Inputs inputs);
};

/// (a [..., m, n]) -> (u [..., m, k], s [..., k], vh [..., k, n]), as for the op.
struct REEL_API Svd {
  static constexpr std::string_view name = "svd";
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

/// (a [..., m, n]) -> [..., n, m]. Singular values up to `tolerance` times the greatest count as zero.
struct REEL_API Pinv {
  static constexpr std::string_view name = "pinv";
  double tolerance = 0;
  static TensorSpec infer(Inputs inputs);
};

}  // namespace reel::kernels
