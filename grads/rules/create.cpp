#include <reel/grad_config.hpp>
#include <reel/kernels/create.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_create_gradients() { mark_not_differentiable<kernels::Fill>(); }

}  // namespace reel
