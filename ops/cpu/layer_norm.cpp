#include <reel/kernels/layer_norm.hpp>

#include <algorithm>
#include <cstdint>

#include "backend.hpp"
#include "fold.hpp"
#include "simd/layer_norm.hpp"

namespace reel::cpu_backend {
namespace {

using std::int64_t;

void layer_norm(const kernels::LayerNorm& kernel, const KernelCall& call) {
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& y = call.outputs[0];
  const int64_t length = y.shape().back();
  visit_float(y.dtype(), [&]<class T>(T) {
    const RowNorm<T> norm{length, static_cast<T>(kernel.epsilon), kernel.center, call.input<T>(1),
                          call.input<T>(2)};
    const auto forward = backend.loops<LayerNormLoops<T>>().forward;
    backend.threads().for_ranges(y.size() / length, length + 32, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin * length; i < end * length; i += length)
        forward(norm, call.input<T>(0) + i, call.output<T>() + i);
    });
  });
}

/// Each block of rows has sums of its own for dscale and doffset, so that threads change no bit.
void layer_norm_grad(const kernels::LayerNormGrad& kernel, const KernelCall& call) {
  constexpr int64_t block_rows = 32;
  CpuBackend& backend = CpuBackend::of(call);
  const Tensor& dx = call.outputs[0];
  const int64_t length = dx.shape().back();
  const int64_t rows = dx.size() / length;
  const int64_t blocks = std::max<int64_t>(ceil_div(rows, block_rows), 1);
  const auto partial = [&](const Tensor& total) {
    return blocks == 1
               ? total
               : storage::allocate(backend, {{blocks, length}, dx.dtype()}, kernels::LayerNormGrad::name);
  };
  const Tensor dscales = partial(call.outputs[1]);
  const Tensor doffsets = partial(call.outputs[2]);
  visit_float(dx.dtype(), [&]<class T>(T) {
    const RowNorm<T> norm{length, static_cast<T>(kernel.epsilon), kernel.center, call.input<T>(2), nullptr};
    const auto backward = backend.loops<LayerNormLoops<T>>().backward;
    backend.threads().for_ranges(blocks, block_rows * (2 * length + 32), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        T* dscale = storage::address<T>(dscales) + block * length;
        T* doffset = storage::address<T>(doffsets) + block * length;
        std::fill_n(dscale, length, T{0});
        std::fill_n(doffset, length, T{0});
        for (int64_t row = block * block_rows; row < std::min(rows, (block + 1) * block_rows); ++row) {
          const int64_t i = row * length;
          backward(norm, call.input<T>(0) + i, call.input<T>(1) + i, call.output<T>() + i, dscale, doffset);
        }
      }
    });
  });
  if (blocks == 1) return;
  const FoldPlan plan = FoldPlan().fold(blocks).keep(length);
  fold(backend, Fold::sum, plan, dscales, call.outputs[1]);
  fold(backend, Fold::sum, plan, doffsets, call.outputs[2]);
}

}  // namespace

void add_layer_norm_kernels(KernelTable& table) {
  table.add<kernels::LayerNorm>(layer_norm, {.dtypes = dtypes::floats});
  table.add<kernels::LayerNormGrad>(layer_norm_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
