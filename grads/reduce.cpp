#include <reel/grad_config.hpp>
#include <reel/kernels/reduce.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "configs.hpp"

namespace reel {
namespace {

Tensor sum_gradient(const Backward<kernels::Sum>& g) {
  const auto& [axes, divisor] = g.kernel();
  const Shape shape = g.input_shape(0);
  return broadcast_to(reshape(divisor == 1 ? g.dy() : g.dy() / divisor, axes.kept(shape)), shape);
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
  register_gradient<kernels::Max>({{save::input(0) | save::output(), extreme_gradient<kernels::Max>}});
  register_gradient<kernels::Min>({{save::input(0) | save::output(), extreme_gradient<kernels::Min>}});
  mark_not_differentiable<kernels::ArgMax>();
  mark_not_differentiable<kernels::ArgMin>();
}

}  // namespace reel
