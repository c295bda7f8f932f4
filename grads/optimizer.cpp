#include <reel/grad_config.hpp>
#include <reel/kernels/optimizer.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_optimizer_gradients() { mark_not_differentiable<kernels::AdamStep>(); }

}  // namespace reel
