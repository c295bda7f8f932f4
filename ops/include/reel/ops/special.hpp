#pragma once

#include <optional>

#include <reel/ops/operand.hpp>

/// Element-wise functions that are composed of others. `fuse` or `compile` joins their passes over memory.
namespace reel {

/// The logarithm to base 2. It is whole at each power of 2.
REEL_API Tensor log2(const Tensor& x);
/// The same for base 10.
REEL_API Tensor log10(const Tensor& x);
/// `sqrt(a^2 + b^2)`, without overflow or underflow on the way. Where it is 0, so is its gradient.
REEL_API Tensor hypot(const Operand& a, const Operand& b);
/// `log(exp(a) + exp(b))`, without overflow or underflow on the way.
REEL_API Tensor logaddexp(const Operand& a, const Operand& b);

/// `x` rounded towards zero.
REEL_API Tensor trunc(const Tensor& x);
/// Whether `x` is negative, or -0. False for NaN.
REEL_API Tensor signbit(const Tensor& x);
/// The magnitude of `a`, negative where `signbit(b)`.
REEL_API Tensor copysign(const Operand& a, const Operand& b);
/// The float next to `a` in the direction of `b`, or `b` if they are equal. Denormals are passed over, as in
/// all arithmetic. The gradient is that of `a`.
REEL_API Tensor nextafter(const Operand& a, const Operand& b);

/// The logarithm of the magnitude of the gamma function. Near its zeros the error is absolute: about 10 units
/// in the last place of 1.
REEL_API Tensor lgamma(const Tensor& x);
/// The derivative of `lgamma`.
REEL_API Tensor digamma(const Tensor& x);

/// What `nan_to_num` puts in the place of each kind of value.
struct NanToNumOptions {
  /// For NaN.
  double nan = 0;
  /// By default the greatest finite number.
  std::optional<double> positive_infinity{};
  /// By default the least.
  std::optional<double> negative_infinity{};
};

/// `x` with numbers for its NaNs and infinities.
REEL_API Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});

}  // namespace reel
