// Householder QR in the recursive form of Elmroth and Gustavson. All but O(m n log n) of its work is in
// matrix products, and as it is written with ops, it runs on any device and has gradients of any order.

#include <algorithm>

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
  const TensorOptions indices{DType::int32, x.device()};
  const Tensor unit = cast(equal(expand_dims(arange(m, indices), 1), arange(width, indices)), x.dtype());
  if (x.size() == 0) return {broadcast_to(unit, {x.shape(0), m, width}), rows_of(x, 0, width)};

  const auto [v, t, square_r, signs] = reflect(columns_of(x, 0, k));
  Tensor q = unit - matmul(v, matmul(t, rows_of(v, 0, width), {.transpose_b = true}));
  q = width == k ? q * signs : concat({columns_of(q, 0, k) * signs, columns_of(q, k)}, 2);
  // `triu` only clears the signs of the zeros.
  const Tensor r = triu(square_r * swapaxes(signs, 1, 2));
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
