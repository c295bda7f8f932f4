#include <reel/grad_config.hpp>
#include <reel/kernels/cast.hpp>
#include <reel/ops/cast.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_cast_gradients() {
  register_gradient<kernels::Cast>({{save::nothing, [](auto& g) { return cast(g.dy(), g.input_dtype(0)); }}});
  register_gradient<kernels::ToDevice>(
      {{save::nothing, [](auto& g) { return g.dy().to(g.kernel().source); }}});
}

}  // namespace reel
