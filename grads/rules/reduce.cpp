#include <reel/grad_config.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

Tensor sum_gradient(const Backward<kernels::Sum>& g) {
  const auto& [axes, divisor] = g.kernel();
  const Shape shape = g.input_shape(0);
  return broadcast_to(reshape(divisor == 1 ? g.dy() : g.dy() / divisor, axes.kept(shape)), shape);
}

/// For each element of `rows`, the product of the others in its row: that of those before it times that of
/// those after it. Where one of these has left the range, the answer follows from the row's product.
Tensor product_of_others(const Tensor& rows, const Tensor& products) {
  const Tensor both =
      cumprod(rows, 1, {.exclusive = true}) * cumprod(rows, 1, {.exclusive = true, .reverse = true});
  const Tensor is_zero = equal(rows, 0);
  const Tensor has_other_zero = sum(is_zero, 1, {.keep_dims = true}) > is_zero;
  const Tensor nonzero = where(is_zero, 1, rows);
  const Tensor quotient = where(is_zero, prod(nonzero, 1, {.keep_dims = true}), products / nonzero);
  const Tensor underflowed = equal(both, 0) & logical_not(has_other_zero);
  const Tensor overflowed = logical_not(isfinite(both)) & all(isfinite(rows), 1, {.keep_dims = true});
  return where(underflowed | overflowed, where(has_other_zero, 0, quotient), both);
}

Tensor prod_gradient(const Backward<kernels::Prod>& g) {
  const Tensor& x = g.input(0);
  const kernels::ReducedAxes& axes = g.kernel().axes;
  Dims order;
  for (const bool reduced : {false, true}) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axes.contains(axis) == reduced) order.push_back(axis);
    }
  }

  const Tensor moved = transpose(x, order);
  const std::int64_t results = g.dy().size();
  const Tensor rows = reshape(moved, {results, axes.count(x.shape())});
  const Tensor others = product_of_others(rows, reshape(g.output(), {results, 1}));
  return transpose(reshape(others * reshape(g.dy(), {results, 1}), moved.shape()),
                   detail::inverse_order(order));
}

/// The elements that equal the result share its gradient evenly. A NaN result goes back to the NaNs.
template <class K>
Tensor extreme_gradient(const Backward<K>& g) {
  const Tensor& x = g.input(0);
  const kernels::ReducedAxes axes{g.kernel().axes.mask, true};
  const Shape kept = axes.result(x.shape());
  const Tensor chosen = equal(x, reshape(g.output(), kept)) | isnan(x);
  return where(chosen, reshape(g.dy(), kept) / run(kernels::Sum{axes}, cast(chosen, x.dtype())), 0);
}

}  // namespace

void detail::register_reduce_gradients() {
  register_gradient<kernels::Sum>({{save::nothing, sum_gradient}});
  register_gradient<kernels::Prod>({{save::input(0) | save::output(), prod_gradient}});
  register_gradient<kernels::Max>({{save::input(0) | save::output(), extreme_gradient<kernels::Max>}});
  register_gradient<kernels::Min>({{save::input(0) | save::output(), extreme_gradient<kernels::Min>}});
  mark_not_differentiable<kernels::ArgMax>();
  mark_not_differentiable<kernels::ArgMin>();
}

}  // namespace reel
