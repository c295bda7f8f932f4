#include <reel/grad_config.hpp>
#include <reel/kernels/dropout.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_dropout_gradients() {
  register_gradient<kernels::Dropout>(
      {{save::nothing, [](auto& g) { return run(g.kernel(), g.take_dy()); }}});
}

}  // namespace reel
