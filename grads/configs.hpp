#pragma once

namespace reel::detail {

/// Registers the library's grad configs, the first time that it is called.
void register_grad_configs();

void register_attention_gradients();
void register_cast_gradients();
void register_checkpoint_gradients();
void register_complex_gradients();
void register_custom_gradients();
void register_conv_gradients();
void register_create_gradients();
void register_elementwise_gradients();
void register_fft_gradients();
void register_fuse_gradients();
void register_gather_gradients();
void register_join_gradients();
void register_layer_norm_gradients();
void register_matmul_gradients();
void register_norm_gradients();
void register_optimizer_gradients();
void register_pool_gradients();
void register_random_gradients();
void register_recurrent_gradients();
void register_reduce_gradients();
void register_resize_gradients();
void register_scan_gradients();
void register_select_gradients();
void register_signal_gradients();
void register_softmax_gradients();
void register_sort_gradients();
void register_suppression_gradients();
void register_tile_gradients();
void register_view_gradients();

}  // namespace reel::detail
