#include "configs.hpp"

namespace reel::detail {

void register_grad_configs() {
  [[maybe_unused]] static const bool done = [] {
    register_attention_gradients();
    register_cast_gradients();
    register_checkpoint_gradients();
    register_complex_gradients();
    register_custom_gradients();
    register_conv_gradients();
    register_create_gradients();
    register_elementwise_gradients();
    register_fft_gradients();
    register_fuse_gradients();
    register_gather_gradients();
    register_join_gradients();
    register_layer_norm_gradients();
    register_matmul_gradients();
    register_norm_gradients();
    register_optimizer_gradients();
    register_pool_gradients();
    register_random_gradients();
    register_recurrent_gradients();
    register_reduce_gradients();
    register_resize_gradients();
    register_scan_gradients();
    register_select_gradients();
    register_signal_gradients();
    register_softmax_gradients();
    register_sort_gradients();
    register_suppression_gradients();
    register_tile_gradients();
    register_view_gradients();
    return true;
  }();
}

}  // namespace reel::detail
