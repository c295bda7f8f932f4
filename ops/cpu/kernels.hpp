#pragma once

#include <reel/backend.hpp>

namespace reel::cpu_backend {

void add_attention_kernels(KernelTable& table);
void add_cast_kernels(KernelTable& table);
void add_conv_kernels(KernelTable& table);
void add_create_kernels(KernelTable& table);
void add_dilation_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_fft_kernels(KernelTable& table);
void add_fuse_kernels(KernelTable& table);
void add_gather_kernels(KernelTable& table);
void add_layer_norm_kernels(KernelTable& table);
void add_matmul_kernels(KernelTable& table);
void add_norm_kernels(KernelTable& table);
void add_optimizer_kernels(KernelTable& table);
void add_pool_kernels(KernelTable& table);
void add_random_kernels(KernelTable& table);
void add_recurrent_kernels(KernelTable& table);
void add_reduce_kernels(KernelTable& table);
void add_resize_kernels(KernelTable& table);
void add_scan_kernels(KernelTable& table);
void add_select_kernels(KernelTable& table);
void add_signal_kernels(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
void add_sort_kernels(KernelTable& table);
void add_suppression_kernels(KernelTable& table);
void add_tile_kernels(KernelTable& table);

}  // namespace reel::cpu_backend
