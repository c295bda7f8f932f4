#include <reel/grad_config.hpp>
#include <reel/kernels/resize.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_resize_gradients() {
  using kernels::ResizeNearest;
  using kernels::ResizeNearestGrad;
  register_gradient<ResizeNearest>({
      {save::nothing,
       [](auto& g) { return run(ResizeNearestGrad{g.kernel().height, g.kernel().width}, g.dy()); }},
  });
  register_gradient<ResizeNearestGrad>({
      {save::nothing,
       [](auto& g) { return run(ResizeNearest{g.kernel().height, g.kernel().width}, g.dy()); }},
  });
}

}  // namespace reel
