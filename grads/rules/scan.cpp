#include <reel/grad_config.hpp>
#include <reel/kernels/scan.hpp>
#include <reel/ops/elementwise.hpp>

#include "configs.hpp"

namespace reel {
namespace {

using kernels::Scan;

/// All that flows into y[i], which is the gradient of b[i]: g[i] = dy[i] + a[i + 1] g[i + 1]. An exclusive
/// scan has dy[i + 1] there.
Tensor term_gradient(const Backward<Scan>& g) {
  const auto [axis, exclusive, reverse] = g.kernel();
  const Tensor& a = g.input(0);
  if (exclusive || !a.defined()) return run(Scan{axis, exclusive, !reverse}, a, g.dy());
  return g.dy() + run(Scan{axis, true, !reverse}, a, a * g.dy());
}

/// g[i] y[i - 1].
Tensor factor_gradient(const Backward<Scan>& g) {
  const Tensor total = term_gradient(g);
  if (g.wants(1)) g.give(1, total);
  return total * run(Scan{g.kernel().axis, true, g.kernel().reverse}, g.input(0), g.input(1));
}

}  // namespace

void detail::register_scan_gradients() {
  register_gradient<Scan>({{save::all_inputs, factor_gradient}, {save::input(0), term_gradient}});
}

}  // namespace reel
