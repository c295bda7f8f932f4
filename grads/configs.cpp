#include "configs.hpp"

#include "tangents.hpp"
#include "vmap/batch.hpp"

namespace reel::detail {

void register_grad_configs() {
  [[maybe_unused]] static const bool done = [] {
    register_checkpoint_gradients();
    register_compiled_gradients();
    register_custom_gradients();
    register_batched_gradients();
    register_tangent_rules();
    register_batch_rules();
#define REEL_REGISTER(family) register_##family##_gradients();
    REEL_FAMILIES(REEL_REGISTER)
#undef REEL_REGISTER
    return true;
  }();
}

}  // namespace reel::detail
