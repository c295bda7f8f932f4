#include <reel/ops/linalg.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include <reel/detail/has_kernel.hpp>
#include <reel/kernels/linalg.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/rearrange.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/solve.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "dims.hpp"
#include "matrices.hpp"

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
  const Tensor offsets = arange(columns, indices) - expand_dims(arange(rows, indices), 1);
  const Tensor inside =
      (offsets >= std::clamp(first, -rows, columns)) & (offsets <= std::clamp(last, -rows, columns));
  return where(inside, x, zeros({}, {x.dtype(), x.device()}));
}

/// An operand of `tensordot`, with the axes that it keeps as rows.
struct Contraction {
  Contraction(const Tensor& x, const Dims& axes) {
    Dims order;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::ranges::count(axes, axis) > 0) continue;
      order.push_back(axis);
      kept.push_back(x.shape(axis));
    }
    for (const std::int64_t axis : axes) summed.push_back(x.shape(static_cast<int>(axis)));
    matrix = reshape(transpose(x, order.concat(axes)), {kept.product(), summed.product()});
  }

  Shape kept;
  Shape summed;
  Tensor matrix;
};

TensorSpec square_spec(std::string_view op, Inputs inputs) {
  detail::check_square(op, "x", inputs[0]);
  return {inputs[0].shape(), detail::common_dtype(op, inputs, dtypes::floats)};
}

/// `det` with ops, for any backend.
Tensor det_by_elimination(const Tensor& x) {
  Tensor rest = x;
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

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape(), "vecdot");
  const int from_end = resolve_axis(axis, shape, "vecdot") - shape.size();
  if (std::min(a.rank(), b.rank()) < -from_end || a.shape(from_end) != b.shape(from_end))
    fail("vecdot", "shapes ", a.shape(), " and ", b.shape(), " differ along axis ", axis);
  return sum(conj(a) * b, from_end);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes) {
  constexpr std::string_view op = "tensordot";
  const Contraction left(a, a_axes.resolve(a.shape(), op));
  const Contraction right(b, b_axes.resolve(b.shape(), op));
  if (left.summed != right.summed)
    fail(op, "the summed axes have sizes ", left.summed, " and ", right.summed);
  if (left.kept.size() + right.kept.size() > max_rank)
    fail(op, "shapes ", a.shape(), " and ", b.shape(), " give more than ", max_rank, " axes");
  return reshape(matmul(left.matrix, right.matrix, {.transpose_b = true}), left.kept.concat(right.kept));
}

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape(), "cross");
  const int from_end = resolve_axis(axis, shape, "cross") - shape.size();
  if (std::min(a.rank(), b.rank()) < -from_end || a.shape(from_end) != 3 || b.shape(from_end) != 3)
    fail("cross", "the shapes are ", a.shape(), " and ", b.shape(), "; expected size 3 along axis ", axis);
  return roll(a * roll(b, -1, from_end) - roll(a, -1, from_end) * b, -1, from_end);
}

Tensor matrix_transpose(const Tensor& x) {
  detail::check_min_rank("matrix_transpose", "x", x, 2);
  return swapaxes(x, -2, -1);
}

Tensor trace(const Tensor& x, std::int64_t offset) {
  detail::check_min_rank("trace", "x", x, 2);
  return sum(diagonal(x, offset), -1);
}

std::array<TensorSpec, 3> kernels::Determinant::infer(Inputs inputs) {
  const TensorSpec spec{detail::stack_shape(inputs[0]), square_spec(name, inputs).dtype};
  return {spec, spec, spec};
}

TensorSpec kernels::Cofactors::infer(Inputs inputs) { return square_spec(name, inputs); }

TensorSpec kernels::MatrixExp::infer(Inputs inputs) { return square_spec(name, inputs); }

Tensor det(const Tensor& x) {
  const Tensor a = detail::square_matrices("det", x);
  return detail::has_kernel<kernels::Determinant>(a) ? run(kernels::Determinant{}, a)[0]
                                                     : det_by_elimination(a);
}

Slogdet slogdet(const Tensor& x) {
  const auto results = run(kernels::Determinant{}, detail::square_matrices("slogdet", x));
  return {results[1], results[2]};
}

Tensor matrix_power(const Tensor& x, int power) {
  detail::check_square("matrix_power", "x", x);
  Tensor factor = power < 0 ? inv(x) : x;
  Tensor product;
  for (std::int64_t left = std::abs(std::int64_t{power}); left > 0; left /= 2) {
    if (left % 2 == 1) product = product.defined() ? matmul(product, factor) : factor;
    if (left > 1) factor = matmul(factor, factor);
  }
  return product.defined() ? product : detail::identity_like(x);
}

Tensor matrix_exp(const Tensor& x) {
  return run(kernels::MatrixExp{}, detail::square_matrices("matrix_exp", x));
}

Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper) {
  return keep_diagonals("band_part", x, lower < 0 ? -unbounded : -lower, upper < 0 ? unbounded : upper);
}

Tensor tril(const Tensor& x, std::int64_t diagonal) {
  return keep_diagonals("tril", x, -unbounded, diagonal);
}

Tensor triu(const Tensor& x, std::int64_t diagonal) { return keep_diagonals("triu", x, diagonal, unbounded); }

}  // namespace reel
