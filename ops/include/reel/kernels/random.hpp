#pragma once

#include <reel/generator.hpp>
#include <reel/kernel.hpp>

/// Every backend gives the same numbers, up to the rounding of its arithmetic. The unit number u[i] in [0, 1)
/// is, for float32, the top 24 bits of word i over 2^24; for float64, the top 53 bits of words 2i (high) and
/// 2i + 1 over 2^53.
namespace reel::kernels {

/// () -> low + (high - low) u[i], or `low` where rounding makes that reach `high`.
struct REEL_API RandomUniform {
  static constexpr std::string_view name = "random_uniform";
  TensorSpec spec;
  RandomStream stream;
  double low = 0;
  double high = 1;
  TensorSpec infer(Inputs inputs) const;
};

/// () -> mean + stddev z[i], by Box-Muller: with r = sqrt(-2 log(1 - u[2j])) and t = 2 pi u[2j + 1],
/// z[2j] = r cos t and z[2j + 1] = r sin t.
struct REEL_API RandomNormal {
  static constexpr std::string_view name = "random_normal";
  TensorSpec spec;
  RandomStream stream;
  double mean = 0;
  double stddev = 1;
  TensorSpec infer(Inputs inputs) const;
};

/// A kernel that rejects some draws gives each element blocks of its own: the t-th of element i is block
/// `i + t * retry_stride`.
inline constexpr std::uint64_t retry_stride = std::uint64_t{1} << 48U;

/// () -> low + floor(w n / 2^32), where n = high - low, and w is the element's first word for which
/// w n mod 2^32 >= 2^32 mod n (Lemire).
struct REEL_API RandomUniformInt {
  static constexpr std::string_view name = "random_uniform_int";
  TensorSpec spec;
  RandomStream stream;
  std::int64_t low = 0;
  std::int64_t high = 1;
  TensorSpec infer(Inputs inputs) const;
};

/// () -> d (1 + w)^3 / beta (Marsaglia and Tsang), or the least normal number if that is more. Each attempt
/// takes the element's next four unit numbers. With d = alpha - 1/3, z[0] as above and w = z[0] / sqrt(9 d),
/// it succeeds if w > -1 and log(1 - u[2]) <= 3 d (log(1 + w) - w + w^2/2 - w^3/3). An alpha below 1 is
/// raised by 1, and the result multiplied by (1 - u[3])^(1 / alpha). Where rounding decides an attempt,
/// backends differ.
struct REEL_API RandomGamma {
  static constexpr std::string_view name = "random_gamma";
  TensorSpec spec;
  RandomStream stream;
  double alpha = 1;
  double beta = 1;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
