// QR, and for devices without its kernel, Householder reflections in the recursive form of Elmroth and
// Gustavson. All but O(m n log n) of their work is in matrix products.

#include <algorithm>

#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/linalg.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "matrices.hpp"

namespace reel {
namespace {

using std::int64_t;

// Every tensor here is a batch of matrices, of rank 3.

Tensor rows_of(const Tensor& x, int64_t first, int64_t count = -1) {
  return slice(x, {0, first, 0}, {-1, count, -1});
}
Tensor columns_of(const Tensor& x, int64_t first, int64_t count = -1) {
  return slice(x, {0, 0, first}, {-1, -1, count});
}

/// `x` between rows of zeros.
Tensor pad_rows(const Tensor& x, int64_t before, int64_t after) {
  const Shape shape{x.shape(0), before + x.shape(1) + after, x.shape(2)};
  return run(kernels::Embed{shape, {{0, before, 0}, x.shape(), {1, 1, 1}}}, x);
}

/// `[a, b]` above `[0, c]`.
Tensor upper_blocks(const Tensor& a, const Tensor& b, const Tensor& c) {
  return concat({pad_rows(a, 0, c.shape(1)), concat({b, c}, 1)}, 2);
}

/// m by n matrices as (I - v t v') r.
struct Reflections {
  Tensor v;      ///< m by n.
  Tensor t;      ///< n by n.
  Tensor r;      ///< The upper n by n.
  Tensor signs;  ///< 1 by n: those of the diagonal of r.

  /// (I - v t v')' x.
  Tensor undo(const Tensor& x) const {
    return x - matmul(v, matmul(t, matmul(v, x, {.transpose_a = true}), {.transpose_a = true}));
  }
};

/// Reflects a column onto the side of the first axis that is further from it, so that nothing cancels.
Reflections reflect_column(const Tensor& x) {
  const Tensor length = norm(x, 1, {.keep_dims = true});
  const Tensor sign = cast(where(rows_of(x, 0, 1) < 0, 1, -1), x.dtype());
  const Tensor v = x / where(length > 0, length, 1) - pad_rows(sign, 0, x.shape(1) - 1);
  return {v, 2 / sum(square(v), 1, {.keep_dims = true}), sign * length, sign};
}

/// For m >= n >= 1.
Reflections reflect(const Tensor& x) {
  if (x.shape(2) == 1) return reflect_column(x);
  const int64_t half = x.shape(2) / 2;
  const Reflections left = reflect(columns_of(x, 0, half));
  const Tensor rest = left.undo(columns_of(x, half));
  const Reflections right = reflect(rows_of(rest, half));
  const Tensor overlap = matmul(rows_of(left.v, half), right.v, {.transpose_a = true});
  return {concat({left.v, pad_rows(right.v, half, 0)}, 2),
          upper_blocks(left.t, -matmul(left.t, matmul(overlap, right.t)), right.t),
          upper_blocks(left.r, rows_of(rest, 0, half), right.r), concat({left.signs, right.signs}, 2)};
}

/// `width` is the number of columns of q.
Qr decompose(const Tensor& x, int64_t width) {
  const int64_t m = x.shape(1);
  const int64_t n = x.shape(2);
  const int64_t k = std::min(m, n);
  if (x.size() == 0) return {eye({x.shape(0), m, width}, {x.dtype(), x.device()}), rows_of(x, 0, width)};
  const kernels::Qr kernel{width > k};
  const Tensor tall = columns_of(x, 0, k);
  const auto [q, r] = detail::has_kernel<kernels::Qr>(x) ? run(kernel, tall) : kernel.compose(tall);
  if (n > k) return {q, concat({r, matmul(q, columns_of(x, k), {.transpose_a = true})}, 2)};
  return {q, width == k ? r : pad_rows(r, 0, width - k)};
}

Qr qr_of(std::string_view op, const Tensor& x, bool full_matrices) {
  const Shape batch = x.shape().slice(0, x.rank() - 2);
  const int64_t m = x.shape(-2);
  const int64_t n = x.shape(-1);
  const int64_t width = full_matrices ? m : std::min(m, n);
  detail::check_size(op, batch.concat({m, width}));
  const auto [q, r] = decompose(reshape(detail::to_real(op, x), {batch.product(), m, n}), width);
  return {reshape(q, batch.concat({m, width})), reshape(r, batch.concat({width, n}))};
}

}  // namespace

std::array<TensorSpec, 2> kernels::Qr::infer(Inputs inputs) const {
  const Tensor& a = inputs[0];
  if (a.rank() < 2 || a.shape(-2) < a.shape(-1) || a.shape(-1) == 0)
    detail::fail(name, "x has shape ", a.shape(), "; the kernel expects [..., m, n] with m >= n >= 1");
  const DType dtype = detail::common_dtype(name, inputs, dtypes::floats);
  const Shape stack = detail::stack_shape(a);
  return {{{stack.concat({a.shape(-2), a.shape(complete ? -2 : -1)}), dtype},
           {stack.concat({a.shape(-1), a.shape(-1)}), dtype}}};
}

std::array<Tensor, 2> kernels::Qr::compose(const Tensor& a) const {
  const auto [q_spec, r_spec] = infer(Inputs(std::span(&a, 1)));
  const int64_t m = a.shape(-2);
  const int64_t n = a.shape(-1);
  const int64_t width = q_spec.shape.back();
  const auto [v, t, r, signs] = reflect(reshape(a, {detail::stack_shape(a).product(), m, n}));
  Tensor q = eye({m, width}, {a.dtype(), a.device()}) -
             matmul(v, matmul(t, rows_of(v, 0, width), {.transpose_b = true}));
  q = width == n ? q * signs : concat({columns_of(q, 0, n) * signs, columns_of(q, n)}, 2);
  // `triu` only clears the signs of the zeros.
  return {reshape(q, q_spec.shape), reshape(triu(r * swapaxes(signs, 1, 2)), r_spec.shape)};
}

Qr qr(const Tensor& x, const QrOptions& options) {
  detail::check_min_rank("qr", "x", x, 2);
  return qr_of("qr", x, options.full_matrices);
}

Tensor gram_schmidt(const Tensor& x) {
  constexpr std::string_view op = "gram_schmidt";
  detail::check_min_rank(op, "x", x, 2);
  if (x.shape(-2) > x.shape(-1))
    detail::fail(op, "x has shape ", x.shape(), "; expected no more vectors than each has elements");
  return swapaxes(qr_of(op, swapaxes(x, -2, -1), false).q, -2, -1);
}

}  // namespace reel
