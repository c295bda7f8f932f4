#pragma once

#include <array>

#include <reel/kernel.hpp>
#include <reel/kernels/window.hpp>

/// Every window of a pool holds at least one real element.
namespace reel::kernels {

/// (x) -> (y, argmax). `argmax` is int32: the row-major spatial position, within its image, of the window's
/// first greatest element, or of its first NaN.
struct REEL_API MaxPool {
  static constexpr std::string_view name = "max_pool";
  Window window;
  std::array<TensorSpec, 2> infer(Inputs inputs) const;
};

/// (dy, argmax) -> dx: each element of dy, added at its `argmax`.
struct REEL_API MaxPoolGrad {
  static constexpr std::string_view name = "max_pool_grad";
  Window window;
  TensorSpec infer(Inputs inputs) const;
};

/// (x, argmax) -> the element of x at each `argmax`: the adjoint of `MaxPoolGrad`.
struct REEL_API MaxPoolSelect {
  static constexpr std::string_view name = "max_pool_select";
  Window window;
  TensorSpec infer(Inputs inputs) const;
};

/// (x) -> the mean of each window's real elements.
struct REEL_API AvgPool {
  static constexpr std::string_view name = "avg_pool";
  Window window;
  TensorSpec infer(Inputs inputs) const;
};

/// (dy) -> dx: the adjoint of `AvgPool`.
struct REEL_API AvgPoolGrad {
  static constexpr std::string_view name = "avg_pool_grad";
  Window window;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
