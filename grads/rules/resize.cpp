#include <reel/grad_config.hpp>
#include <reel/kernels/resize.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

/// A resize is linear, so its gradient is its adjoint.
template <class K, class Adjoint>
void register_adjoint() {
  register_gradient<K>({{save::nothing, [](auto& g) {
                           return detail::run_linear(Adjoint{g.kernel().height, g.kernel().width}, g.dy());
                         }}});
}

}  // namespace

void detail::register_resize_gradients() {
  register_adjoint<kernels::ResizeNearest, kernels::ResizeNearestGrad>();
  register_adjoint<kernels::ResizeNearestGrad, kernels::ResizeNearest>();
  register_adjoint<kernels::ResizeBilinear, kernels::ResizeBilinearGrad>();
  register_adjoint<kernels::ResizeBilinearGrad, kernels::ResizeBilinear>();
}

}  // namespace reel
