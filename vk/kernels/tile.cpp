#include <reel/kernels/tile.hpp>

#include "kernels.hpp"

namespace reel::vk {
namespace {

void tile(const kernels::Tile& kernel, const KernelCall& call) {
  const Tensor& x = call.inputs[0];
  Walk<1> walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    walk.add({kernel.repeats[axis], {0}});
    walk.add({x.shape()[axis], {x.strides()[axis]}});
  }
  copy_along(kernels::Tile::name, x, walk, call.outputs[0]);
}

void tile_grad(const kernels::TileGrad& kernel, const KernelCall& call) {
  const Tensor& dy = call.inputs[0];
  const Tensor& dx = call.outputs[0];
  Walk<2> elements;
  Walk<1> copies;
  for (int axis = 0; axis < dx.rank(); ++axis) {
    elements.add({kernel.shape[axis], {dy.strides()[axis], dx.strides()[axis]}});
    copies.add({kernel.repeats[axis], {kernel.shape[axis] * dy.strides()[axis]}});
  }
  reduce_along(kernels::TileGrad::name, Reduction::sum, dy, elements, copies, dx);
}

}  // namespace

void add_tile_kernels(KernelTable& table) {
  table.add<kernels::Tile>(tile, {.dtypes = movable, .strided = true});
  table.add<kernels::TileGrad>(tile_grad, {.dtypes = reals, .strided = true});
}

}  // namespace reel::vk
