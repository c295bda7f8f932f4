#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <reel/transforms.hpp>

namespace reel {

/// How strict `check_gradients` is.
struct GradientCheckOptions {
  /// Gradients are checked from the first order up to this one.
  int orders = 2;
  /// How far the arguments move. 0 takes what suits their dtype: 1e-6 for float64, else 3e-3.
  double step = 0;
  /// The error allowed, relative to the size of the gradient. 0 takes 1e-5 for float64, else 1e-2.
  double tolerance = 0;
};

namespace detail {
REEL_API void check_gradients(const Function& f, std::span<const Tensor> x,
                              const GradientCheckOptions& options);
}  // namespace detail

/// Compares the gradients of the real-valued `f` at `x` with central differences along a few fixed random
/// directions, and throws a `GradientError` that names the order and the argument if they disagree. Arguments
/// that are not floats are held still. Pass float64, if `f` takes it, for a much sharper check; and stay a
/// step away from kinks.
template <class F, std::size_t N>
void check_gradients(F f, const std::array<Tensor, N>& x, const GradientCheckOptions& options = {}) {
  detail::check_gradients(detail::flatten_function(std::move(f), detail::as_arguments(x)).erased(), x,
                          options);
}
/// The same for a function of one argument.
template <class F>
void check_gradients(F f, const Tensor& x, const GradientCheckOptions& options = {}) {
  reel::check_gradients(std::move(f), std::array{x}, options);
}

}  // namespace reel
