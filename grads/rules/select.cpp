#include <reel/grad_config.hpp>
#include <reel/kernels/select.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_select_gradients() { mark_not_differentiable<kernels::FirstEqual>(); }

}  // namespace reel
