#include <reel/grad_config.hpp>
#include <reel/kernels/dilation.hpp>

#include "configs.hpp"

namespace reel {

// The op gets its gradients from the selections that it makes at the indices that this kernel finds.
void detail::register_dilation_gradients() { mark_not_differentiable<kernels::DilationArgmax>(); }

}  // namespace reel
