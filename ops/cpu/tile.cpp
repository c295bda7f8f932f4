#include <reel/kernels/tile.hpp>

#include "backend.hpp"
#include "copy.hpp"
#include "fold.hpp"

namespace reel::cpu_backend {
namespace {

// Axis i of a tiled tensor is two axes, the copy and the place in it, so both kernels are plain walks.

void tile(const kernels::Tile& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  Walk<2> walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    walk.add(kernel.repeats[axis], {0, x.shape()[axis] * y.strides()[axis]});
    walk.add(x.shape()[axis], {x.strides()[axis], y.strides()[axis]});
  }
  copy_elements(CpuBackend::of(call), walk, size_of(x.dtype()), storage::address(x), storage::address(y));
}

void tile_grad(const kernels::TileGrad& kernel, const KernelCall& call) {
  FoldPlan plan;
  for (int axis = 0; axis < kernel.shape.size(); ++axis)
    plan.fold(kernel.repeats[axis]).keep(kernel.shape[axis]);
  fold(CpuBackend::of(call), Fold::sum, plan, call.inputs[0], call.outputs[0]);
}

}  // namespace

void add_tile_kernels(KernelTable& table) {
  table.add<kernels::Tile>(tile, {.dtypes = dtypes::wide_all, .strided = true});
  table.add<kernels::TileGrad>(tile_grad, {.dtypes = dtypes::floats});
}

}  // namespace reel::cpu_backend
