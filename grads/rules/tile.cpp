#include <reel/grad_config.hpp>
#include <reel/kernels/tile.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

Tensor tile_gradient(const Backward<kernels::Tile>& g) {
  return detail::run_linear(kernels::TileGrad{g.input_shape(0), g.kernel().repeats}, g.dy());
}

}  // namespace

void detail::register_tile_gradients() {
  using kernels::Tile;
  using kernels::TileGrad;
  register_gradient<Tile>({{save::nothing, tile_gradient}});
  register_gradient<TileGrad>(
      {{save::nothing, [](auto& g) { return run(Tile{g.kernel().repeats}, g.dy()); }}});
}

}  // namespace reel
