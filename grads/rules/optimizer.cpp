#include <reel/grad_config.hpp>
#include <reel/kernels/optimizer.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_optimizer_gradients() {
#define REEL_STEP(Type, ...) mark_not_differentiable<kernels::Type>();
#include <reel/kernels/optimizer.def>
#undef REEL_STEP
}

}  // namespace reel
