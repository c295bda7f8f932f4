#include <reel/grad_config.hpp>
#include <reel/kernels/random.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_random_gradients() {
  mark_not_differentiable<kernels::RandomUniform>();
  mark_not_differentiable<kernels::RandomNormal>();
  mark_not_differentiable<kernels::RandomUniformInt>();
  mark_not_differentiable<kernels::RandomGamma>();
}

}  // namespace reel
