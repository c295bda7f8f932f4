#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x) -> x repeated `repeats[i]` times along each axis i.
struct REEL_API Tile {
  static constexpr std::string_view name = "tile";
  Dims repeats;
  TensorSpec infer(Inputs inputs) const;
};

/// (dy) -> the sum of the copies that `Tile` made of a tensor of `shape`: its adjoint.
struct REEL_API TileGrad {
  static constexpr std::string_view name = "tile_grad";
  Shape shape;
  Dims repeats;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
