#include <reel/ops/decompose.hpp>

#include <algorithm>
#include <utility>

#include <reel/kernels/linalg.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/linalg.hpp>

#include "matrices.hpp"

namespace reel {
namespace {

/// Orthonormal columns, with as many more as make a square.
Tensor completed(const Tensor& columns) {
  if (columns.shape(-1) == columns.shape(-2)) return columns;
  return concat(
      {columns, index(qr(columns, {.full_matrices = true}).q, {ellipsis, Range{columns.shape(-1)}})}, -1);
}

}  // namespace

std::array<TensorSpec, 2> kernels::Eigh::infer(Inputs inputs) {
  const Tensor& a = inputs[0];
  detail::check_square(name, "x", a);
  const DType dtype = detail::common_dtype(name, inputs, dtypes::floats);
  return {{{a.shape().slice(0, a.rank() - 1), dtype}, {a.shape(), dtype}}};
}

std::array<TensorSpec, 3> kernels::Svd::infer(Inputs inputs) {
  const Tensor& a = inputs[0];
  detail::check_min_rank(name, "x", a, 2);
  const DType dtype = detail::common_dtype(name, inputs, dtypes::floats);
  const Shape stack = detail::stack_shape(a);
  const std::int64_t k = std::min(a.shape(-2), a.shape(-1));
  return {{{stack.concat({a.shape(-2), k}), dtype},
           {stack.concat(k), dtype},
           {stack.concat({k, a.shape(-1)}), dtype}}};
}

Eigh eigh(const Tensor& x) {
  auto [values, vectors] = run(kernels::Eigh{}, detail::square_matrices("eigh", x));
  return {std::move(values), std::move(vectors)};
}

Tensor eigvalsh(const Tensor& x) { return run(kernels::Eigh{}, detail::square_matrices("eigvalsh", x))[0]; }

Svd svd(const Tensor& x, const SvdOptions& options) {
  const auto [u, s, vh] = run(kernels::Svd{}, detail::real_matrices("svd", x));
  if (!options.full_matrices) return {u, s, vh};
  return {completed(u), s, matrix_transpose(completed(matrix_transpose(vh)))};
}

Tensor svdvals(const Tensor& x) { return run(kernels::Svd{}, detail::real_matrices("svdvals", x))[1]; }

}  // namespace reel
