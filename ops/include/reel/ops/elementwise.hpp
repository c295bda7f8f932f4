#pragma once

#include <utility>

#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

/// Element-wise ops. Operands broadcast as in NumPy and are promoted to one dtype; functions of real numbers
/// make integers `default_float()`. Integer arithmetic wraps. Operands are taken by value: move one in to let
/// the op reuse its buffer.
namespace reel {

/// `a + b`.
REEL_API Tensor add(Operand a, Operand b);
/// `a - b`.
REEL_API Tensor subtract(Operand a, Operand b);
/// `a * b`.
REEL_API Tensor multiply(Operand a, Operand b);
/// `a / b`, in floating point also for integers.
REEL_API Tensor divide(Operand a, Operand b);
/// `a / b`, but 0 where `b` is 0, and so is its gradient.
REEL_API Tensor divide_no_nan(Operand a, const Tensor& b);
/// `a / b` rounded towards minus infinity. An integer divided by 0 gives 0.
REEL_API Tensor floor_divide(Operand a, Operand b);
/// The remainder of `floor_divide`, which has the sign of `b`. An integer modulo 0 gives 0.
REEL_API Tensor mod(Operand a, Operand b);
/// `a` to the power `b`. A negative integer power of an integer is rounded towards zero.
REEL_API Tensor pow(Operand a, Operand b);
/// The greater, or NaN if either is. A tie gives the gradient to `a`.
REEL_API Tensor maximum(Operand a, Operand b);
/// The lesser, or NaN if either is. A tie gives the gradient to `a`.
REEL_API Tensor minimum(Operand a, Operand b);
/// `(a - b)^2`.
REEL_API Tensor squared_difference(Operand a, Operand b);
/// The angle of the point (x, y), from -pi to pi.
REEL_API Tensor atan2(Operand y, Operand x);
/// `a * b + c` in one pass.
REEL_API Tensor multiply_add(Operand a, Operand b, Operand c);
/// `x` limited to `[min, max]`. The gradient passes where `min <= x <= max`. NaN stays NaN. Numbers as bounds
/// must satisfy `min <= max`.
REEL_API Tensor clip(Tensor x, Operand min, Operand max);
/// `a` where the bool `condition` holds, else `b`.
REEL_API Tensor where(Tensor condition, Operand a, Operand b);

/// `-x`.
REEL_API Tensor negative(Tensor x);
/// `|x|`, with slope 0 at 0.
REEL_API Tensor abs(Tensor x);
/// -1, 0 or 1; NaN for NaN.
REEL_API Tensor sign(Tensor x);
/// `x^2`.
REEL_API Tensor square(Tensor x);
/// The nearest whole number below or at `x`.
REEL_API Tensor floor(Tensor x);
/// The nearest whole number above or at `x`.
REEL_API Tensor ceil(Tensor x);
/// The nearest whole number; halves go to the even one.
REEL_API Tensor round(Tensor x);
/// `1 / x`.
REEL_API Tensor reciprocal(Tensor x);
/// The square root.
REEL_API Tensor sqrt(Tensor x);
/// `1 / sqrt(x)`.
REEL_API Tensor rsqrt(Tensor x);
/// `e^x`.
REEL_API Tensor exp(Tensor x);
/// `e^x - 1`, accurate near 0.
REEL_API Tensor expm1(Tensor x);
/// The natural logarithm.
REEL_API Tensor log(Tensor x);
/// `log(1 + x)`, accurate near 0.
REEL_API Tensor log1p(Tensor x);
/// The sine of radians.
REEL_API Tensor sin(Tensor x);
/// The cosine of radians.
REEL_API Tensor cos(Tensor x);
/// The tangent of radians.
REEL_API Tensor tan(Tensor x);
/// The inverse sine.
REEL_API Tensor asin(Tensor x);
/// The inverse cosine.
REEL_API Tensor acos(Tensor x);
/// The inverse tangent.
REEL_API Tensor atan(Tensor x);
/// The hyperbolic sine.
REEL_API Tensor sinh(Tensor x);
/// The hyperbolic cosine.
REEL_API Tensor cosh(Tensor x);
/// The hyperbolic tangent.
REEL_API Tensor tanh(Tensor x);
/// The inverse hyperbolic sine.
REEL_API Tensor asinh(Tensor x);
/// The inverse hyperbolic cosine.
REEL_API Tensor acosh(Tensor x);
/// The inverse hyperbolic tangent.
REEL_API Tensor atanh(Tensor x);
/// The error function.
REEL_API Tensor erf(Tensor x);

/// `max(x, 0)`, with slope 0 at 0.
REEL_API Tensor relu(Tensor x);
/// `clip(x, 0, 6)`, with slope 0 at both bounds.
REEL_API Tensor relu6(Tensor x);
/// 1 where `x > 0`, else `alpha`; NaN for NaN.
REEL_API Tensor step(Tensor x, Operand alpha = 0);
/// `x` where it is positive, else `alpha * x`.
REEL_API Tensor prelu(Tensor x, Operand alpha);
/// `prelu` with a fixed slope.
REEL_API Tensor leaky_relu(Tensor x, double alpha = 0.2);
/// `x` where it is positive, else `e^x - 1`.
REEL_API Tensor elu(Tensor x);
/// The scaled `elu` of self-normalizing networks.
REEL_API Tensor selu(Tensor x);
/// `1 / (1 + e^-x)`.
REEL_API Tensor sigmoid(Tensor x);
/// `log(1 + e^x)`, without overflow.
REEL_API Tensor softplus(Tensor x);
/// `log(sigmoid(x))`, without overflow.
REEL_API Tensor log_sigmoid(Tensor x);
/// `x * sigmoid(x)`.
REEL_API Tensor silu(Tensor x);
/// `x` times the standard normal distribution function of `x`: the exact form, not the one with tanh.
REEL_API Tensor gelu(Tensor x);

/// `a == b`, as bools. NaN equals nothing.
REEL_API Tensor equal(Operand a, Operand b);
/// `a != b`, as bools.
REEL_API Tensor not_equal(Operand a, Operand b);
/// `a < b`, as bools.
REEL_API Tensor less(Operand a, Operand b);
/// `a <= b`, as bools.
REEL_API Tensor less_equal(Operand a, Operand b);
/// `a > b`, as bools.
REEL_API Tensor greater(Operand a, Operand b);
/// `a >= b`, as bools.
REEL_API Tensor greater_equal(Operand a, Operand b);
/// Where `x` is NaN.
REEL_API Tensor isnan(Tensor x);
/// Where `x` is infinite.
REEL_API Tensor isinf(Tensor x);
/// Where `x` is neither NaN nor infinite.
REEL_API Tensor isfinite(Tensor x);

/// Where both bools are true.
REEL_API Tensor logical_and(Operand a, Operand b);
/// Where either bool is true.
REEL_API Tensor logical_or(Operand a, Operand b);
/// Where the bools differ.
REEL_API Tensor logical_xor(Operand a, Operand b);
/// Where the bool is false.
REEL_API Tensor logical_not(Tensor x);
/// The bits that are set in both, for integers or bools.
REEL_API Tensor bitwise_and(Operand a, Operand b);
/// The bits that are set in either, for integers or bools.
REEL_API Tensor bitwise_or(Operand a, Operand b);
/// The bits that differ, for integers or bools.
REEL_API Tensor bitwise_xor(Operand a, Operand b);
/// Every bit flipped, for integers or bools.
REEL_API Tensor bitwise_not(Tensor x);
/// The bits of the integer `a` moved up by `b` places. A `b` that is negative, or the width or more, gives 0.
REEL_API Tensor left_shift(Operand a, Operand b);
/// The bits moved down, with the sign repeated above them. Such a `b` leaves only the sign: 0 or -1.
REEL_API Tensor right_shift(Operand a, Operand b);

/// `add`. There is no `==`: it could mean the handles or the elements.
inline Tensor operator+(Operand a, Operand b) { return add(std::move(a), std::move(b)); }
/// `subtract`.
inline Tensor operator-(Operand a, Operand b) { return subtract(std::move(a), std::move(b)); }
/// `multiply`.
inline Tensor operator*(Operand a, Operand b) { return multiply(std::move(a), std::move(b)); }
/// `divide`.
inline Tensor operator/(Operand a, Operand b) { return divide(std::move(a), std::move(b)); }
/// `mod`.
inline Tensor operator%(Operand a, Operand b) { return mod(std::move(a), std::move(b)); }
/// `less`.
inline Tensor operator<(Operand a, Operand b) { return less(std::move(a), std::move(b)); }
/// `less_equal`.
inline Tensor operator<=(Operand a, Operand b) { return less_equal(std::move(a), std::move(b)); }
/// `greater`.
inline Tensor operator>(Operand a, Operand b) { return greater(std::move(a), std::move(b)); }
/// `greater_equal`.
inline Tensor operator>=(Operand a, Operand b) { return greater_equal(std::move(a), std::move(b)); }
/// `bitwise_and`.
inline Tensor operator&(Operand a, Operand b) { return bitwise_and(std::move(a), std::move(b)); }
/// `bitwise_or`.
inline Tensor operator|(Operand a, Operand b) { return bitwise_or(std::move(a), std::move(b)); }
/// `bitwise_xor`.
inline Tensor operator^(Operand a, Operand b) { return bitwise_xor(std::move(a), std::move(b)); }
/// `negative`.
inline Tensor operator-(Tensor x) { return negative(std::move(x)); }
/// `bitwise_not`.
inline Tensor operator~(Tensor x) { return bitwise_not(std::move(x)); }

/// Rebinds `a` to `a + b`. Its other handles keep the old one, and so does `a` if the op throws.
inline Tensor& operator+=(Tensor& a, Operand b) { return a = a + std::move(b); }
/// The same for `a - b`.
inline Tensor& operator-=(Tensor& a, Operand b) { return a = a - std::move(b); }
/// The same for `a * b`.
inline Tensor& operator*=(Tensor& a, Operand b) { return a = a * std::move(b); }
/// The same for `a / b`.
inline Tensor& operator/=(Tensor& a, Operand b) { return a = a / std::move(b); }

}  // namespace reel
