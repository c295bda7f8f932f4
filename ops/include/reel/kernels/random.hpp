#pragma once

#include <reel/generator.hpp>
#include <reel/kernel.hpp>

/// Every backend gives the same numbers, up to the rounding of its arithmetic. The unit number u[i] in [0, 1)
/// is, for float32, the top 24 bits of word i over 2^24; for float64, the top 53 bits of words 2i (high) and
/// 2i + 1 over 2^53.
namespace reel::kernels {

/// () -> low + (high - low) u[i], or `low` where rounding makes that reach `high`.
struct RandomUniform {
  static constexpr std::string_view name = "random_uniform";
  TensorSpec spec;
  RandomStream stream;
  double low = 0;
  double high = 1;
  TensorSpec infer(Inputs inputs) const;
};

/// () -> mean + stddev z[i], by Box-Muller: with r = sqrt(-2 log(1 - u[2j])) and t = 2 pi u[2j + 1],
/// z[2j] = r cos t and z[2j + 1] = r sin t.
struct RandomNormal {
  static constexpr std::string_view name = "random_normal";
  TensorSpec spec;
  RandomStream stream;
  double mean = 0;
  double stddev = 1;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
