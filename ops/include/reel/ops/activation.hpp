#pragma once

#include <cstdint>
#include <utility>

#include <reel/tensor.hpp>

namespace reel {

/// The element-wise function that a matrix product or a convolution applies to its result, after the bias.
class Activation {
 public:
  /// The functions that it can be.
  enum class Kind : std::uint8_t {
    none,        ///< The identity.
    relu,        ///< `Activation::relu`.
    relu6,       ///< `Activation::relu6`.
    leaky_relu,  ///< `Activation::leaky_relu`.
    prelu,       ///< `Activation::prelu`.
    elu,         ///< `Activation::elu`.
    selu,        ///< `Activation::selu`.
    sigmoid,     ///< `Activation::sigmoid`.
    tanh,        ///< `Activation::tanh`.
    silu,        ///< `Activation::silu`.
    gelu,        ///< `Activation::gelu`.
  };

  /// None.
  Activation() = default;

  /// `max(x, 0)`.
  static Activation relu() { return Activation(Kind::relu); }
  /// `clip(x, 0, 6)`.
  static Activation relu6() { return Activation(Kind::relu6); }
  /// `x` where it is positive, else `alpha * x`.
  static Activation leaky_relu(double alpha = 0.2) { return Activation(Kind::leaky_relu, alpha); }
  /// The same with slopes that can be learned. They broadcast to the result as a bias does.
  static Activation prelu(Tensor weights) { return Activation(Kind::prelu, 0, std::move(weights)); }
  /// `x` where it is positive, else `e^x - 1`.
  static Activation elu() { return Activation(Kind::elu); }
  /// The scaled `elu`.
  static Activation selu() { return Activation(Kind::selu); }
  /// `1 / (1 + e^-x)`.
  static Activation sigmoid() { return Activation(Kind::sigmoid); }
  /// The hyperbolic tangent.
  static Activation tanh() { return Activation(Kind::tanh); }
  /// `x * sigmoid(x)`.
  static Activation silu() { return Activation(Kind::silu); }
  /// The exact GELU.
  static Activation gelu() { return Activation(Kind::gelu); }

  /// Which function it is.
  Kind kind() const noexcept { return kind_; }
  /// The slope of `leaky_relu`.
  double alpha() const noexcept { return alpha_; }
  /// The slopes of `prelu`; undefined for the others.
  const Tensor& weights() const noexcept { return weights_; }

 private:
  explicit Activation(Kind kind, double alpha = 0, Tensor weights = {})
      : kind_(kind), alpha_(alpha), weights_(std::move(weights)) {}

  Kind kind_ = Kind::none;
  double alpha_ = 0;
  Tensor weights_;
};

/// `activation` of `x`. Move `x` in to let the op reuse its buffer.
REEL_API Tensor activate(Tensor x, const Activation& activation);

}  // namespace reel
