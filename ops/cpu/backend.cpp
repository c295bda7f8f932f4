#include "backend.hpp"

#include <utility>

#include <reel/detail/float_mode.hpp>
#include <reel/portable_kernels.hpp>

#include "copy.hpp"
#include "kernels.hpp"

namespace reel::cpu_backend {

CpuBackend::CpuBackend(BackendInfo info, Isa isa, int threads)
    : Backend(std::move(info)), isa_(isa), threads_(threads) {
  KernelTable& table = kernels();
  add_dilation_kernels(table);
  add_layer_norm_kernels(table);
  add_portable_kernels(table);
  add_attention_kernels(table);
  add_cast_kernels(table);
  add_conv_kernels(table);
  add_create_kernels(table);
  add_elementwise_kernels(table);
  add_fft_kernels(table);
  add_fuse_kernels(table);
  add_gather_kernels(table);
  add_matmul_kernels(table);
  add_norm_kernels(table);
  add_optimizer_kernels(table);
  add_pool_kernels(table);
  add_random_kernels(table);
  add_recurrent_kernels(table);
  add_reduce_kernels(table);
  add_resize_kernels(table);
  add_scan_kernels(table);
  add_select_kernels(table);
  add_signal_kernels(table);
  add_softmax_kernels(table);
  add_sort_kernels(table);
  add_suppression_kernels(table);
  add_tile_kernels(table);
}

void CpuBackend::copy(const Tensor& from, const Tensor& to) {
  Walk<2> walk;
  for (int axis = 0; axis < to.rank(); ++axis)
    walk.add(to.shape()[axis], {from.strides()[axis], to.strides()[axis]});
  copy_elements(*this, walk, size_of(to.dtype()), storage::address(from), storage::address(to));
}

void CpuBackend::launch(const BoundKernel& kernel) {
  const detail::FloatMode mode(detail::FloatMode::Denormals::flush);
  kernel();
}

}  // namespace reel::cpu_backend
