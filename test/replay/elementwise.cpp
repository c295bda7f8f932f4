#include <reel/ops.hpp>

#include "request.hpp"

namespace reel::replay {
namespace {

#define REEL_UNARY(Kernel, op) \
  REEL_REPLAY(Kernel) { return {op(r["x"])}; }
#define REEL_BINARY(Kernel, op) \
  REEL_REPLAY(Kernel) { return {op(r["a"], r["b"])}; }

REEL_UNARY(Abs, abs)
REEL_UNARY(Acos, acos)
REEL_UNARY(Acosh, acosh)
REEL_UNARY(Asin, asin)
REEL_UNARY(Asinh, asinh)
REEL_UNARY(Atan, atan)
REEL_UNARY(Atanh, atanh)
REEL_UNARY(Ceil, ceil)
REEL_UNARY(Cos, cos)
REEL_UNARY(Cosh, cosh)
REEL_UNARY(Elu, elu)
REEL_UNARY(Erf, erf)
REEL_UNARY(Exp, exp)
REEL_UNARY(Expm1, expm1)
REEL_UNARY(Floor, floor)
REEL_UNARY(Identity, identity)
REEL_UNARY(IsFinite, isfinite)
REEL_UNARY(IsInf, isinf)
REEL_UNARY(IsNan, isnan)
REEL_UNARY(Log, log)
REEL_UNARY(Log1p, log1p)
REEL_UNARY(Reciprocal, reciprocal)
REEL_UNARY(Relu, relu)
REEL_UNARY(Relu6, relu6)
REEL_UNARY(Round, round)
REEL_UNARY(Rsqrt, rsqrt)
REEL_UNARY(Selu, selu)
REEL_UNARY(Sigmoid, sigmoid)
REEL_UNARY(Sign, sign)
REEL_UNARY(Sin, sin)
REEL_UNARY(Sinh, sinh)
REEL_UNARY(Softplus, softplus)
REEL_UNARY(Sqrt, sqrt)
REEL_UNARY(Square, square)
REEL_UNARY(Tan, tan)
REEL_UNARY(Tanh, tanh)
REEL_UNARY(LogicalNot, logical_not)
REEL_UNARY(Neg, negative)

REEL_BINARY(Add, add)
REEL_BINARY(Atan2, atan2)
REEL_BINARY(BitwiseAnd, bitwise_and)
REEL_BINARY(Equal, equal)
REEL_BINARY(FloorDiv, floor_divide)
REEL_BINARY(Greater, greater)
REEL_BINARY(GreaterEqual, greater_equal)
REEL_BINARY(Less, less)
REEL_BINARY(LessEqual, less_equal)
REEL_BINARY(LogicalAnd, logical_and)
REEL_BINARY(LogicalOr, logical_or)
REEL_BINARY(Maximum, maximum)
REEL_BINARY(Minimum, minimum)
REEL_BINARY(Mod, mod)
REEL_BINARY(Multiply, multiply)
REEL_BINARY(NotEqual, not_equal)
REEL_BINARY(Pow, pow)
REEL_BINARY(RealDiv, divide)
REEL_BINARY(SquaredDifference, squared_difference)
REEL_BINARY(Sub, subtract)

/// JSON has one kind of number. Beside an int32 tensor, it stands for an integer.
Operand number_like(const Tensor& x, double value) {
  return x.dtype() == DType::int32 ? Operand(static_cast<std::int64_t>(value)) : Operand(value);
}

REEL_REPLAY(ClipByValue) {
  return {clip(r["x"], number_like(r["x"], r("clipValueMin").number()),
               number_like(r["x"], r("clipValueMax").number()))};
}
REEL_REPLAY(Step) { return {step(r["x"], number_like(r["x"], r("alpha").number(0)))}; }
REEL_REPLAY(LeakyRelu) { return {leaky_relu(r["x"], r("alpha").number(0.2))}; }
REEL_REPLAY(Prelu) { return {prelu(r["x"], r["alpha"])}; }
REEL_REPLAY(Select) { return {where(r["condition"], r["t"], r["e"])}; }
REEL_REPLAY(EluGrad) { return {where(r["y"] > 0, r["dy"], r["dy"] * (r["y"] + 1))}; }
REEL_REPLAY(Cast) { return {cast(r["x"], r("dtype").dtype())}; }

}  // namespace
}  // namespace reel::replay
