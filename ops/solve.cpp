#include <reel/ops/solve.hpp>

#include <algorithm>

#include <reel/kernels/linalg.hpp>
#include <reel/kernels/matmul.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/decompose.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/reduce.hpp>

#include "matrices.hpp"

namespace reel {
namespace {

using detail::fail;
using detail::stack_shape;

/// `b` as matrices of `dtype`.
Tensor right_hand_sides(std::string_view op, const Tensor& a, const Tensor& b, DType dtype) {
  detail::check_min_rank(op, "b", b, 1);
  Tensor columns = b.rank() == 1 ? expand_dims(cast(b, dtype), 1) : cast(b, dtype);
  if (columns.shape(-2) != a.shape(-2))
    fail(op, "a has shape ", a.shape(), ", and b has shape ", b.shape(), "; expected ", a.shape(-2),
         " rows of b");
  detail::check_one_device(op, a, b);
  broadcast_shapes(stack_shape(a), stack_shape(columns), op);
  return columns;
}

/// The solutions, as matrices.
template <Kernel K>
Tensor solve_stacks(std::string_view op, const K& kernel, const Tensor& a, const Tensor& b) {
  detail::check_square(op, "a", a);
  const DType dtype = detail::real_dtype(op, {&a, &b});
  const Tensor columns = right_hand_sides(op, a, b, dtype);
  if (a.rank() == 2 && columns.rank() > 2) {  // One factorization serves all.
    const Tensor side_by_side = moveaxis(columns, -2, 0);
    return moveaxis(reshape(run(kernel, cast(a, dtype), flatten(side_by_side, 1)), side_by_side.shape()), 0,
                    -2);
  }
  const Shape stack = broadcast_shapes(stack_shape(a), stack_shape(columns), op);
  const auto stacked = [&](const Tensor& x) {
    return broadcast_to(x, stack.concat({x.shape(-2), x.shape(-1)}));
  };
  return run(kernel, stacked(cast(a, dtype)), stacked(columns));
}

Tensor shaped_as(const Tensor& b, const Tensor& solutions) {
  return b.rank() == 1 ? squeeze(solutions, -1) : solutions;
}

Tensor are_finite(const Tensor& matrices) { return all(isfinite(matrices), {-2, -1}); }

Tensor inverse_of(std::string_view op, const kernels::Solve& kernel, const Tensor& x) {
  const Tensor a = detail::square_matrices(op, x);
  return run(kernel, a, detail::identity_like(a));
}

double rank_tolerance(std::string_view op, const Tensor& a, const MatrixRankOptions& options) {
  const double epsilon = a.dtype() == DType::float64 ? 0x1p-52 : 0x1p-23;
  const double tolerance =
      options.tolerance.value_or(static_cast<double>(std::max(a.shape(-2), a.shape(-1))) * epsilon);
  if (!(tolerance >= 0)) fail(op, "the tolerance is ", tolerance, "; expected 0 or more");
  return tolerance;
}

}  // namespace

void kernels::refuse_matrix(std::string_view op, std::int64_t matrix) {
  fail(op, "matrix ", matrix, " of the stack is ",
       op == Cholesky::name ? "not positive definite" : "singular", ", or holds NaN; try_", op,
       " reports that without throwing");
}

Tensor kernels::exact_product(const Tensor& a, const Tensor& b) {
  return run(MatMul{.precision = Precision::exact}, a, b);
}

TensorSpec kernels::Solve::infer(Inputs inputs) {
  const Tensor& a = inputs[0];
  detail::check_square(name, "a", a);
  detail::check_min_rank(name, "b", inputs[1], 2);
  detail::check_shape(name, "b", inputs[1], stack_shape(a).concat({a.shape(-1), inputs[1].shape(-1)}));
  return {inputs[1].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

Tensor kernels::SolveTriangular::read(const Tensor& a) const {
  return upper ? triu(a, unit_diagonal ? 1 : 0) : tril(a, unit_diagonal ? -1 : 0);
}

TensorSpec kernels::Cholesky::infer(Inputs inputs) {
  detail::check_square(name, "x", inputs[0]);
  return {inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

TensorSpec kernels::Pinv::infer(Inputs inputs) {
  const Tensor& a = inputs[0];
  detail::check_min_rank(name, "x", a, 2);
  return {stack_shape(a).concat({a.shape(-1), a.shape(-2)}),
          detail::common_dtype(name, inputs, dtypes::floats)};
}

Tensor solve(const Tensor& a, const Tensor& b) {
  return shaped_as(b, solve_stacks("solve", kernels::Solve{"solve"}, a, b));
}

SolverResult try_solve(const Tensor& a, const Tensor& b) {
  const Tensor x = solve_stacks("try_solve", kernels::Solve{}, a, b);
  return {shaped_as(b, x), are_finite(x)};
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options) {
  constexpr std::string_view op = "solve_triangular";
  return shaped_as(
      b, solve_stacks(op, kernels::SolveTriangular{options.upper, options.unit_diagonal, op}, a, b));
}

SolverResult try_solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options) {
  const Tensor x = solve_stacks("try_solve_triangular",
                                kernels::SolveTriangular{options.upper, options.unit_diagonal}, a, b);
  return {shaped_as(b, x), are_finite(x)};
}

Tensor cholesky(const Tensor& x) {
  return run(kernels::Cholesky{"cholesky"}, detail::square_matrices("cholesky", x));
}

SolverResult try_cholesky(const Tensor& x) {
  const Tensor l = run(kernels::Cholesky{}, detail::square_matrices("try_cholesky", x));
  return {l, are_finite(l)};
}

Tensor inv(const Tensor& x) { return inverse_of("inv", {"inv"}, x); }

SolverResult try_inv(const Tensor& x) {
  const Tensor y = inverse_of("try_inv", {}, x);
  return {y, are_finite(y)};
}

Tensor pinv(const Tensor& x, const MatrixRankOptions& options) {
  const Tensor a = detail::real_matrices("pinv", x);
  return run(kernels::Pinv{rank_tolerance("pinv", a, options)}, a);
}

Tensor lstsq(const Tensor& a, const Tensor& b, const MatrixRankOptions& options) {
  constexpr std::string_view op = "lstsq";
  detail::check_min_rank(op, "a", a, 2);
  const Tensor matrices = cast(a, detail::real_dtype(op, {&a, &b}));
  const Tensor columns = right_hand_sides(op, a, b, matrices.dtype());
  return shaped_as(b, kernels::exact_product(
                          run(kernels::Pinv{rank_tolerance(op, matrices, options)}, matrices), columns));
}

Tensor matrix_rank(const Tensor& x, const MatrixRankOptions& options) {
  const Tensor a = detail::real_matrices("matrix_rank", stop_gradient(x));
  const double tolerance = rank_tolerance("matrix_rank", a, options);
  if (a.size() == 0) return zeros(stack_shape(a), {DType::int32, a.device()});
  const Tensor s = svdvals(a);
  return count_nonzero(s > max(s, -1, {.keep_dims = true}) * tolerance, -1);
}

}  // namespace reel
