#include <reel/ops/elementwise.hpp>

#include <reel/kernels/elementwise.hpp>

#include "check.hpp"

namespace reel {

using detail::apply;

#define REEL_UNARY(Type, name) \
  Tensor name(Tensor x) { return apply<kernels::Type>(std::move(x)); }
#define REEL_BINARY(Type, name) \
  Tensor name(Operand a, Operand b) { return apply<kernels::Type>(std::move(a), std::move(b)); }

REEL_BINARY(Add, add)
REEL_BINARY(Subtract, subtract)
REEL_BINARY(Multiply, multiply)
REEL_BINARY(Divide, divide)
REEL_BINARY(FloorDivide, floor_divide)
REEL_BINARY(Mod, mod)
REEL_BINARY(Pow, pow)
REEL_BINARY(Maximum, maximum)
REEL_BINARY(Minimum, minimum)
REEL_BINARY(SquaredDifference, squared_difference)
REEL_BINARY(Equal, equal)
REEL_BINARY(NotEqual, not_equal)
REEL_BINARY(Less, less)
REEL_BINARY(LessEqual, less_equal)
REEL_BINARY(Greater, greater)
REEL_BINARY(GreaterEqual, greater_equal)
REEL_BINARY(LogicalAnd, logical_and)
REEL_BINARY(LogicalOr, logical_or)
REEL_BINARY(LogicalXor, logical_xor)
REEL_BINARY(BitwiseAnd, bitwise_and)
REEL_BINARY(BitwiseOr, bitwise_or)
REEL_BINARY(BitwiseXor, bitwise_xor)
REEL_BINARY(LeftShift, left_shift)
REEL_BINARY(RightShift, right_shift)

REEL_UNARY(Negative, negative)
REEL_UNARY(Abs, abs)
REEL_UNARY(Sign, sign)
REEL_UNARY(Square, square)
REEL_UNARY(Floor, floor)
REEL_UNARY(Ceil, ceil)
REEL_UNARY(Round, round)
REEL_UNARY(Reciprocal, reciprocal)
REEL_UNARY(Sqrt, sqrt)
REEL_UNARY(Rsqrt, rsqrt)
REEL_UNARY(Exp, exp)
REEL_UNARY(Expm1, expm1)
REEL_UNARY(Log, log)
REEL_UNARY(Log1p, log1p)
REEL_UNARY(Sin, sin)
REEL_UNARY(Cos, cos)
REEL_UNARY(Tan, tan)
REEL_UNARY(Asin, asin)
REEL_UNARY(Acos, acos)
REEL_UNARY(Atan, atan)
REEL_UNARY(Sinh, sinh)
REEL_UNARY(Cosh, cosh)
REEL_UNARY(Tanh, tanh)
REEL_UNARY(Asinh, asinh)
REEL_UNARY(Acosh, acosh)
REEL_UNARY(Atanh, atanh)
REEL_UNARY(Erf, erf)
REEL_UNARY(Relu, relu)
REEL_UNARY(Relu6, relu6)
REEL_UNARY(Elu, elu)
REEL_UNARY(Selu, selu)
REEL_UNARY(Sigmoid, sigmoid)
REEL_UNARY(Softplus, softplus)
REEL_UNARY(Silu, silu)
REEL_UNARY(Gelu, gelu)
REEL_UNARY(IsNan, isnan)
REEL_UNARY(IsInf, isinf)
REEL_UNARY(IsFinite, isfinite)
REEL_UNARY(LogicalNot, logical_not)

Tensor atan2(Operand y, Operand x) { return apply<kernels::Atan2>(std::move(y), std::move(x)); }

Tensor divide_no_nan(Operand a, const Tensor& b) {
  const Tensor by_zero = equal(b, 0);
  return where(by_zero, 0, std::move(a) / where(by_zero, 1, b));
}

Tensor multiply_add(Operand a, Operand b, Operand c) {
  return apply<kernels::MultiplyAdd>(std::move(a), std::move(b), std::move(c));
}

Tensor clip(Tensor x, Operand min, Operand max) {
  if (min.is_number() && max.is_number() && !(min.number() <= max.number())) {
    detail::fail("clip", "min is ", min.number(), " and max is ", max.number(), "; expected min <= max");
  }
  // Tensors cannot be checked without waiting for them. Where they cross, max wins, as in NumPy.
  if (!min.is_number() || !max.is_number()) min = minimum(std::move(min), max);
  return apply<kernels::Clip>(std::move(x), std::move(min), std::move(max));
}

Tensor where(Tensor condition, Operand a, Operand b) {
  return apply<kernels::Where>(std::move(condition), std::move(a), std::move(b));
}

Tensor step(Tensor x, Operand alpha) { return apply<kernels::Step>(std::move(x), std::move(alpha)); }

Tensor prelu(Tensor x, Operand alpha) { return apply<kernels::Prelu>(std::move(x), std::move(alpha)); }

Tensor leaky_relu(Tensor x, double alpha) { return prelu(std::move(x), alpha); }

Tensor log_sigmoid(Tensor x) { return -softplus(-std::move(x)); }

Tensor bitwise_not(Tensor x) {
  detail::check_dtype("bitwise_not", "x", x, dtypes::indices | DTypeSet{DType::boolean});
  return x.dtype() == DType::boolean ? logical_not(std::move(x)) : bitwise_xor(std::move(x), -1);
}

}  // namespace reel
