#pragma once

#include <array>

#include <reel/kernel.hpp>

/// These kernels work along the last axis. With m the mean of a row of x, or 0 without `center`, let
/// r = 1 / sqrt(mean((x - m)^2) + epsilon) and z = (x - m) r.
namespace reel::kernels {

/// (x [..., n], scale [n]?, offset [n]?) -> z scale + offset.
struct REEL_API LayerNorm {
  static constexpr std::string_view name = "layer_norm";
  double epsilon = 1e-5;
  bool center = true;
  static TensorSpec infer(Inputs inputs);
  bool operator==(const LayerNorm&) const = default;
};

/// (dy, x, scale?) -> (dx, dscale, doffset). With g = dy scale, dx = r (g - mean(g) - z mean(g z)), where
/// mean(g) counts only with `center`. dscale and doffset are the sums of dy z and of dy over the rows.
struct REEL_API LayerNormGrad {
  static constexpr std::string_view name = "layer_norm_grad";
  double epsilon = 1e-5;
  bool center = true;
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

}  // namespace reel::kernels
