#include <reel/ops/linalg.hpp>

#include <algorithm>
#include <limits>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"

namespace reel {
namespace {

using detail::fail;

constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

void check_factors(std::string_view op, const Tensor& a, const Tensor& b) {
  constexpr DTypeSet allowed = dtypes::wide_numbers | DTypeSet{DType::boolean};
  detail::check_dtype(op, "a", a, allowed);
  detail::check_dtype(op, "b", b, allowed);
}

/// `x` where `first <= column - row <= last`, and zeros elsewhere.
Tensor keep_diagonals(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t last) {
  detail::check_min_rank(op, "x", x, 2);
  if (x.size() == 0) return x;
  const std::int64_t rows = x.shape(-2);
  const std::int64_t columns = x.shape(-1);
  if (rows + columns > std::numeric_limits<std::int32_t>::max())
    fail(op, "the matrices of shape ", x.shape(), " have too many diagonals to number in int32");
  const TensorOptions indices{DType::int32, x.device()};
  const Tensor diagonal = arange(columns, indices) - expand_dims(arange(rows, indices), 1);
  const Tensor inside =
      (diagonal >= std::clamp(first, -rows, columns)) & (diagonal <= std::clamp(last, -rows, columns));
  return where(inside, x, zeros({}, {x.dtype(), x.device()}));
}

}  // namespace

Tensor dot(const Tensor& a, const Tensor& b) {
  check_factors("dot", a, b);
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  const int axis = std::max(b.rank() - 2, 0);
  const std::int64_t depth = b.shape(axis);
  if (a.shape(-1) != depth) {
    fail("dot", "shapes ", a.shape(), " and ", b.shape(), " do not fit: their inner sizes are ", a.shape(-1),
         " and ", depth);
  }
  if (a.rank() + b.rank() - 2 > max_rank)
    fail("dot", "shapes ", a.shape(), " and ", b.shape(), " give more than ", max_rank, " axes");
  const Shape columns = detail::without(b.shape(), axis);
  const Shape shape = a.shape().slice(0, a.rank() - 1).concat(columns);
  detail::check_size("dot", shape);
  return reshape(matmul(a, reshape(moveaxis(b, axis, 0), {depth, columns.product()})), shape);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  check_factors("outer", a, b);
  detail::check_size("outer", {a.size(), b.size()});
  return reshape(a, {a.size(), 1}) * flatten(b);
}

Tensor det(const Tensor& x) {
  if (x.rank() < 2 || x.shape(-1) != x.shape(-2))
    fail("det", "x has shape ", x.shape(), "; expected [..., n, n]");
  Tensor rest = detail::to_real("det", x);
  Tensor product = ones(x.shape().slice(0, x.rank() - 2), {rest.dtype(), x.device()});
  for (std::int64_t n = x.shape(-1); n > 0; --n) {
    // The best row comes to the top, and the top row takes its place.
    const Tensor best = argmax(abs(index(stop_gradient(rest), {ellipsis, Range{.stop = 1}})), -2, {true});
    const Tensor top = take_along_axis(rest, best, -2);
    const Tensor numbers = expand_dims(arange(1, n, {DType::int32, x.device()}), 1);
    const Tensor below = where(equal(numbers, best), index(rest, {ellipsis, Range{.stop = 1}, Range{}}),
                               index(rest, {ellipsis, Range{1}, Range{}}));
    const Tensor pivot = index(top, {ellipsis, Range{.stop = 1}});
    product *= reshape(where(best > 0, -pivot, pivot), product.shape());
    const Tensor factors = divide_no_nan(index(below, {ellipsis, Range{.stop = 1}}), pivot);
    rest = index(below, {ellipsis, Range{1}}) - factors * index(top, {ellipsis, Range{1}});
  }
  return product;
}

Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper) {
  return keep_diagonals("band_part", x, lower < 0 ? -unbounded : -lower, upper < 0 ? unbounded : upper);
}

Tensor tril(const Tensor& x, std::int64_t diagonal) {
  return keep_diagonals("tril", x, -unbounded, diagonal);
}

Tensor triu(const Tensor& x, std::int64_t diagonal) { return keep_diagonals("triu", x, diagonal, unbounded); }

}  // namespace reel
