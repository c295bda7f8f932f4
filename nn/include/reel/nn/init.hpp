#pragma once

#include <cstdint>
#include <functional>
#include <numbers>

#include <reel/ops/random.hpp>

namespace reel::nn {

/// Makes a parameter's first value, of the given shape, with the given dtype, device and generator.
using Initializer = std::function<Tensor(const Shape&, const RandomOptions&)>;

/// The usual initializers. Those that depend on the shape read it as `[outputs, inputs, size...]`: the fan-in
/// is `inputs * size...`, and the fan-out is `outputs * size...`.
namespace init {

/// Every element is `value`.
REEL_API Initializer constant(double value);
/// Drawn evenly from `[-bound, bound)`.
REEL_API Initializer uniform(double bound);
/// Drawn from a normal distribution around 0.
REEL_API Initializer normal(double stddev);
/// The same, but only from within two `stddev` of 0.
REEL_API Initializer truncated_normal(double stddev);

/// Glorot's: drawn evenly, with a variance of `gain^2` over the mean of the two fans.
REEL_API Initializer xavier_uniform(double gain = 1);
/// The same variance, from a normal distribution.
REEL_API Initializer xavier_normal(double gain = 1);

/// Which pass keeps its variance from layer to layer.
enum class Fan : std::uint8_t {
  in,   ///< The forward one.
  out,  ///< The backward one.
};

/// What the Kaiming initializers take.
struct KaimingOptions {
  /// The default suits a ReLU. With 1 they are LeCun's initializers.
  double gain = std::numbers::sqrt2;
  /// Which fan the variance is divided by.
  Fan fan = Fan::in;
};

/// He's: drawn evenly, with a variance of `gain^2` over the fan.
REEL_API Initializer kaiming_uniform(const KaimingOptions& options = {});
/// The same variance, from a normal distribution.
REEL_API Initializer kaiming_normal(const KaimingOptions& options = {});

/// `gain` times a random matrix `[outputs, fan-in]` whose rows, or columns if those are fewer, are
/// orthonormal.
REEL_API Initializer orthogonal(double gain = 1);

}  // namespace init
}  // namespace reel::nn
