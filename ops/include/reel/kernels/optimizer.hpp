#pragma once

#include <array>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (weight, m, v, gradient) -> (weight, m, v), all of one shape:
///
///     g = gradient + l2 weight
///     m = beta1 m + (1 - beta1) g
///     v = beta2 v + (1 - beta2) g^2
///     weight = decay weight - step_size m / (sqrt(v) v_scale + epsilon)
///
/// The bias corrections are folded into `step_size` and `v_scale`.
struct AdamStep {
  static constexpr std::string_view name = "adam_step";
  static constexpr bool in_place = true;
  double step_size = 0;
  double beta1 = 0;
  double beta2 = 0;
  double v_scale = 1;
  double epsilon = 0;
  double l2 = 0;
  double decay = 1;
  static std::array<TensorSpec, 3> infer(Inputs inputs);
};

}  // namespace reel::kernels
