#include <reel/grad_config.hpp>
#include <reel/kernels/tile.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_tile_gradients() {
  using kernels::Tile;
  using kernels::TileGrad;
  register_gradient<Tile>(
      {{save::nothing, [](auto& g) { return run(TileGrad{g.input_shape(0), g.kernel().repeats}, g.dy()); }}});
  register_gradient<TileGrad>(
      {{save::nothing, [](auto& g) { return run(Tile{g.kernel().repeats}, g.dy()); }}});
}

}  // namespace reel
