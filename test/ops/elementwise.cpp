#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <reel/ops.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Element-wise ops");

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double lowest_int = std::numeric_limits<std::int32_t>::min();
constexpr double highest_int = std::numeric_limits<std::int32_t>::max();

using Unary = Tensor (*)(Tensor);
using Binary = Tensor (*)(Operand, Operand);

void check_unary(Record& record, const Input& input, Unary op, double (*reference)(double),
                 const CaseOptions& options = {}) {
  record.check(
      {input}, [=](Tensors x) { return op(x[0]); },
      [=](Arrays x) { return tabulate(x[0].shape(), [&](const Index& i) { return reference(x[0][i]); }); },
      options);
}

/// The op from `low` to `high` with its gradients, and on its own at the values where implementations go
/// wrong.
void unary(Record& record, Unary op, double (*reference)(double), double low = -3, double high = 3) {
  check_unary(record, real({3, 13}, low, high), op, reference);
  check_unary(record, given({5}, {0, 1, -1, nan, 0.5}), op, reference);
  // Relative accuracy, near zero and far out.
  for (const double magnitude : {1e-20, 1e-4, 20.0}) {
    check_unary(record, given({2}, {magnitude, -magnitude}), op, reference, {.tolerance = {2e-5, 1e-37}});
  }
}

/// For ops whose limits at the infinities exist.
void limits(Record& record, Unary op, double (*reference)(double)) {
  check_unary(record, given({2}, {inf, -inf}), op, reference);
}

void check_binary(Record& record, const Input& a, const Input& b, Binary op,
                  double (*reference)(double, double), const CaseOptions& options) {
  record.check(
      {a, b}, [=](Tensors x) { return op(x[0], x[1]); },
      [=](Arrays x) {
        return tabulate(broadcast_shapes(a.shape, b.shape),
                        [&](const Index& i) { return reference(x[0][i], x[1][i]); });
      },
      options);
}

/// The op on tensors that broadcast, and with a number on either side.
void binary(Record& record, Binary op, double (*reference)(double, double), double low = -3,
            const CaseOptions& options = {}) {
  check_binary(record, real({3, 7}, low, 3), real({3, 7}, low, 3), op, reference, options);
  check_binary(record, real({2, 1, 9}, low, 3), real({4, 1}, low, 3), op, reference, options);
  record.check(
      {real({5}, low, 3)}, [=](Tensors x) { return op(x[0], 1.5); },
      [=](Arrays x) { return tabulate({5}, [&](const Index& i) { return reference(x[0][i], 1.5); }); },
      options);
  record.check(
      {real({5}, low, 3)}, [=](Tensors x) { return op(1.5, x[0]); },
      [=](Arrays x) { return tabulate({5}, [&](const Index& i) { return reference(1.5, x[0][i]); }); },
      options);
}

void on_integers(Record& record, Binary op, double (*reference)(double, double),
                 const CaseOptions& options = {}) {
  check_binary(record, integers({40}, -9, 9), integers({3, 1}, -4, 4), op, reference, options);
}

void comparison(Record& record, Binary op, double (*reference)(double, double)) {
  const CaseOptions options{.dtype = DType::boolean};
  binary(record, op, reference, -3, options);
  check_binary(record, given({4, 1}, {0, 1, nan, inf}), given({4}, {-0.0, 1, nan, inf}), op, reference,
               options);
  // Neighbours that float32 cannot tell apart.
  check_binary(record, integers({20}, highest_int - 2, highest_int),
               integers({20}, highest_int - 2, highest_int), op, reference, options);
}

void logic(Record& record, Binary op, double (*reference)(double, double)) {
  check_binary(record, bools({3, 7}), bools({7}), op, reference, {});
  record.refuses("an operand is float32; expected bool", [=] { return op(ones({2}), ones({2})); });
}

double truth(bool condition) { return condition ? 1 : 0; }
double bits(std::int64_t value) { return static_cast<double>(value); }
std::int64_t whole(double value) { return static_cast<std::int64_t>(value); }
double soft_plus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

#define F1(...) [](double x) -> double { return __VA_ARGS__; }
#define F2(...) [](double a, double b) -> double { return __VA_ARGS__; }
/// A function with limits at both infinities, or NaN there.
#define UNARY(name, in_tfjs, in_torch, formula, ...)                   \
  REEL_RECORD(name, .tfjs = in_tfjs, .torch = in_torch) {              \
    unary(record, reel::name, F1(formula) __VA_OPT__(, ) __VA_ARGS__); \
    limits(record, reel::name, F1(formula));                           \
  }
/// One that also keeps int32.
#define UNARY_NUMBER(name, in_tfjs, in_torch, formula)                                                 \
  REEL_RECORD(name, .tfjs = in_tfjs, .torch = in_torch) {                                              \
    unary(record, reel::name, F1(formula), -8, 8);                                                     \
    limits(record, reel::name, F1(formula));                                                           \
    check_unary(record, given({6}, {-2.5, -1.5, -0.5, 1.5, 2.5, 8388607.5}), reel::name, F1(formula)); \
    check_unary(record, integers({20}, -9, 9), reel::name, F1(formula));                               \
  }

UNARY_NUMBER(negative, "neg", "neg", -x)
UNARY_NUMBER(abs, "abs", "abs", std::abs(x))
UNARY_NUMBER(sign, "sign", "sign", x > 0 ? 1 : x < 0 ? -1 : x)
UNARY_NUMBER(floor, "floor", "floor", std::floor(x))
UNARY_NUMBER(ceil, "ceil", "ceil", std::ceil(x))
UNARY_NUMBER(round, "round", "round", std::nearbyint(x))
UNARY_NUMBER(relu, "relu", "F.relu", x < 0 ? 0 : x)
UNARY_NUMBER(relu6, "relu6", "F.relu6", x < 0 ? 0 : x > 6 ? 6 : x)
UNARY(square, "square", "square", x* x)
UNARY(reciprocal, "reciprocal", "reciprocal", 1 / x, 0.3, 3)
UNARY(sqrt, "sqrt", "sqrt", std::sqrt(x), 0.1, 9)
UNARY(rsqrt, "rsqrt", "rsqrt", 1 / std::sqrt(x), 0.3, 9)
UNARY(exp, "exp", "exp", std::exp(x))
UNARY(expm1, "expm1", "expm1", std::expm1(x))
UNARY(log, "log", "log", std::log(x), 0.1, 9)
UNARY(log1p, "log1p", "log1p", std::log1p(x), -0.9, 9)
UNARY(sin, "sin", "sin", std::sin(x), -9, 9)
UNARY(cos, "cos", "cos", std::cos(x), -9, 9)
UNARY(tan, "tan", "tan", std::tan(x), -1.3, 1.3)
UNARY(asin, "asin", "asin", std::asin(x), -0.95, 0.95)
UNARY(acos, "acos", "acos", std::acos(x), -0.95, 0.95)
UNARY(atan, "atan", "atan", std::atan(x))
UNARY(sinh, "sinh", "sinh", std::sinh(x))
UNARY(cosh, "cosh", "cosh", std::cosh(x))
UNARY(tanh, "tanh", "tanh", std::tanh(x))
UNARY(asinh, "asinh", "asinh", std::asinh(x))
UNARY(acosh, "acosh", "acosh", std::acosh(x), 1.1, 9)
UNARY(atanh, "atanh", "atanh", std::atanh(x), -0.95, 0.95)
UNARY(erf, "erf", "erf", std::erf(x))
UNARY(elu, "elu", "F.elu", x > 0 ? x : std::expm1(x))
UNARY(selu, "selu", "F.selu", 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x)))
UNARY(sigmoid, "sigmoid", "sigmoid", logistic(x))
UNARY(softplus, "softplus", "F.softplus", soft_plus(x))
UNARY(log_sigmoid, "logSigmoid", "F.logsigmoid", -soft_plus(-x))

REEL_RECORD(silu, .torch = "F.silu") { unary(record, silu, F1(x * logistic(x))); }

REEL_RECORD(gelu, .torch = "F.gelu") {
  unary(record, gelu, F1(x * std::erfc(-x / std::numbers::sqrt2) / 2), -5, 5);
}

REEL_RECORD(leaky_relu, .tfjs = "leakyRelu", .torch = "F.leaky_relu") {
  unary(record, [](Tensor x) { return leaky_relu(std::move(x)); }, F1(x > 0 ? x : 0.2 * x));
}

REEL_RECORD(step, .tfjs = "step", .torch = "heaviside") {
  unary(record, [](Tensor x) { return step(std::move(x), 0.25); }, F1(x > 0 ? 1 : x <= 0 ? 0.25 : x));
  check_binary(record, real({9}), real({9}),
               [](Operand x, Operand alpha) { return step(x.tensor(), std::move(alpha)); }, F2(a > 0 ? 1 : b),
               {});
}

REEL_RECORD(prelu, .tfjs = "prelu", .torch = "F.prelu") {
  check_binary(record, real({4, 9}), real({9}),
               [](Operand x, Operand alpha) { return prelu(x.tensor(), std::move(alpha)); },
               F2(a > 0 ? a : a * b), {});
}

REEL_RECORD(add, .tfjs = "add", .torch = "add") {
  binary(record, add, F2(a + b));
  on_integers(record, add, F2(a + b));
  // The ways through the loops' driver: long, short and single rows, many axes, nothing at all, and mixed
  // dtypes.
  for (const Shape& shape : {Shape{70'001}, Shape{300, 131}, Shape{9000, 3}, Shape{}, Shape{0, 3}}) {
    check_binary(record, real(shape), real(shape.empty() ? shape : Shape{shape.back()}), add, F2(a + b),
                 {.orders = 1});
  }
  check_binary(record, real({2, 1, 2, 1, 2, 1, 2, 1}), real({3, 1, 2, 1, 2, 1, 3}), add, F2(a + b), {});
  check_binary(record, real({5}), integers({5}, -9, 9), add, F2(a + b), {});
  check_binary(record, bools({5}), bools({5}), add, F2(a + b), {.dtype = DType::int32});
  check_binary(record, given({1}, {highest_int}, DType::int32), given({1}, {1}, DType::int32), add,
               F2(a + b - 0x1p32), {});
  record.check(
      {integers({3}, -9, 9)}, [](Tensors x) { return x[0] + 0.5; },
      [](Arrays x) { return tabulate({3}, [&](const Index& i) { return x[0][i] + 0.5; }); },
      {.dtype = DType::float32});
  record.refuses("add: shapes [2, 3] and [2] do not broadcast", [] { return ones({2, 3}) + ones({2}); });
  record.refuses("add: an input is uint8, which is only for storage",
                 [] { return ones({2}, {DType::uint8}) + 1; });
  record.refuses("does not fit int32", [] { return ones({2}, {DType::int32}) + (std::int64_t{1} << 40U); });
}

REEL_RECORD(subtract, .tfjs = "sub", .torch = "sub") {
  binary(record, subtract, F2(a - b));
  on_integers(record, subtract, F2(a - b));
}

REEL_RECORD(multiply, .tfjs = "mul", .torch = "mul") {
  binary(record, multiply, F2(a * b));
  on_integers(record, multiply, F2(a * b));
}

REEL_RECORD(divide, .tfjs = "div", .torch = "div") {
  binary(record, divide, F2(a / b), 0.5);
  on_integers(record, divide, F2(a / b), {.dtype = DType::float32});
}

REEL_RECORD(divide_no_nan, .tfjs = "divNoNan", .torch = "-") {
  const Binary op = [](Operand a, Operand b) { return divide_no_nan(std::move(a), b.tensor()); };
  check_binary(record, real({3}), real({3}, 0.5, 3), op, F2(a / b), {});
  check_binary(record, real({3}), given({3}, {0, 2, 0}), op, F2(b == 0 ? 0 : a / b), {});
}

REEL_RECORD(floor_divide, .tfjs = "floorDiv", .torch = "floor_divide") {
  binary(record, floor_divide, F2(std::floor(a / b)));
  on_integers(record, floor_divide, F2(b == 0 ? 0 : std::floor(a / b)));
  check_binary(record, given({1}, {lowest_int}, DType::int32), given({2}, {-1, 1}, DType::int32),
               floor_divide, F2(a * b * b), {});
}

REEL_RECORD(mod, .tfjs = "mod", .torch = "remainder") {
  binary(record, mod, F2(a - std::floor(a / b) * b), 0.5);
  check_binary(record, given({4, 1}, {7, -7, 6, 0.5}), given({2}, {3, -3}), mod,
               F2(a - std::floor(a / b) * b), {});
  on_integers(record, mod, F2(b == 0 ? 0 : a - std::floor(a / b) * b));
}

REEL_RECORD(pow, .tfjs = "pow", .torch = "pow") {
  binary(record, pow, F2(std::pow(a, b)), 0.3);
  check_binary(record, given({5, 1}, {-2, -1, 0, 1, 2}), given({6}, {-1, 0, 0.5, 2, 3, nan}), pow,
               F2(std::pow(a, b)), {});
  check_binary(record, real({6}, -3, -1), given({6}, {-1, 0, 1, 2, 3, 4}), pow, F2(std::pow(a, b)), {});
  on_integers(record, pow, F2(a == 0 && b < 0 ? 0 : std::trunc(std::pow(a, b))));
}

REEL_RECORD(maximum, .tfjs = "maximum", .torch = "maximum") {
  binary(record, maximum, F2(std::max(a, b)));
  on_integers(record, maximum, F2(std::max(a, b)));
  check_binary(record, given({2}, {nan, 1}), given({2}, {1, nan}), maximum, F2(a + b), {});
}

REEL_RECORD(minimum, .tfjs = "minimum", .torch = "minimum") {
  binary(record, minimum, F2(std::min(a, b)));
  on_integers(record, minimum, F2(std::min(a, b)));
  check_binary(record, given({2}, {nan, 1}), given({2}, {1, nan}), minimum, F2(a + b), {});
}

REEL_RECORD(squared_difference, .tfjs = "squaredDifference", .torch = "-") {
  binary(record, squared_difference, F2((a - b) * (a - b)));
}

REEL_RECORD(atan2, .tfjs = "atan2", .torch = "atan2") {
  binary(record, atan2, F2(std::atan2(a, b)));
  check_binary(record, given({4, 1}, {0, 1, -inf, nan}), given({4}, {0, -1, 1, inf}), atan2,
               F2(std::atan2(a, b)), {});
}

REEL_RECORD(multiply_add, .torch = "addcmul") {
  record.check(
      {real({3, 9}), real({9}), real({3, 1})}, [](Tensors x) { return multiply_add(x[0], x[1], x[2]); },
      [](Arrays x) { return tabulate({3, 9}, [&](const Index& i) { return x[0][i] * x[1][i] + x[2][i]; }); });
}

REEL_RECORD(clip, .tfjs = "clipByValue", .torch = "clamp") {
  const Unary op = [](Tensor x) { return clip(std::move(x), -1, 2); };
  unary(record, op, F1(std::clamp(x, -1.0, 2.0)));
  limits(record, op, F1(std::clamp(x, -1.0, 2.0)));
  check_unary(record, real({40'003}, -3, 3), op, F1(std::clamp(x, -1.0, 2.0)));
  check_unary(record, integers({20}, -9, 9), op, F1(std::clamp(x, -1.0, 2.0)));
  record.check(
      {real({4, 9}), real({9}, -1, 0), real({4, 1}, 0.1, 1)},
      [](Tensors x) { return clip(x[0], x[1], x[2]); },
      [](Arrays x) {
        return tabulate({4, 9}, [&](const Index& i) { return std::clamp(x[0][i], x[1][i], x[2][i]); });
      });
  record.refuses("clip: min is 2 and max is 1; expected min <= max", [] { return clip(ones({2}), 2, 1); });
  record.refuses("expected min <= max", [] { return clip(ones({2}), nan, 1); });
}

REEL_RECORD(where, .tfjs = "where", .torch = "where") {
  const auto op = [](Tensors x) { return where(x[2], x[0], x[1]); };
  const auto reference = [](Arrays x) {
    return tabulate({5, 300}, [&](const Index& i) { return x[x[2][i] != 0 ? 0 : 1][i]; });
  };
  record.check({real({5, 300}), real({300}), bools({5, 300})}, op, reference);
  record.check({integers({5, 1}, highest_int - 9, highest_int), integers({}, 0, 9), bools({300})}, op,
               reference);
  record.check({bools({5, 300}), bools({300}), bools({5, 1})}, op, reference);
  record.refuses("where: the condition is float32; expected bool", [] { return where(ones({2}), 1, 0); });
}

REEL_RECORD(equal, .tfjs = "equal", .torch = "eq") { comparison(record, equal, F2(truth(a == b))); }
REEL_RECORD(not_equal, .tfjs = "notEqual", .torch = "ne") {
  comparison(record, not_equal, F2(truth(a != b)));
}
REEL_RECORD(less, .tfjs = "less", .torch = "lt") { comparison(record, less, F2(truth(a < b))); }
REEL_RECORD(less_equal, .tfjs = "lessEqual", .torch = "le") {
  comparison(record, less_equal, F2(truth(a <= b)));
}
REEL_RECORD(greater, .tfjs = "greater", .torch = "gt") { comparison(record, greater, F2(truth(a > b))); }
REEL_RECORD(greater_equal, .tfjs = "greaterEqual", .torch = "ge") {
  comparison(record, greater_equal, F2(truth(a >= b)));
}

void predicate(Record& record, Unary op, double (*reference)(double)) {
  check_unary(record, given({5}, {0, 3e38, nan, inf, -inf}), op, reference, {.dtype = DType::boolean});
  check_unary(record, integers({3}, -9, 9), op, reference, {.dtype = DType::boolean});
}

REEL_RECORD(isnan, .tfjs = "isNaN", .torch = "isnan") {
  predicate(record, reel::isnan, F1(truth(std::isnan(x))));
}
REEL_RECORD(isinf, .tfjs = "isInf", .torch = "isinf") {
  predicate(record, reel::isinf, F1(truth(std::isinf(x))));
}
REEL_RECORD(isfinite, .tfjs = "isFinite", .torch = "isfinite") {
  predicate(record, reel::isfinite, F1(truth(std::isfinite(x))));
}

REEL_RECORD(logical_and, .tfjs = "logicalAnd", .torch = "logical_and") {
  logic(record, logical_and, F2(a * b));
}
REEL_RECORD(logical_or, .tfjs = "logicalOr", .torch = "logical_or") {
  logic(record, logical_or, F2(std::max(a, b)));
}
REEL_RECORD(logical_xor, .tfjs = "logicalXor", .torch = "logical_xor") {
  logic(record, logical_xor, F2(truth(a != b)));
}

REEL_RECORD(logical_not, .tfjs = "logicalNot", .torch = "logical_not") {
  check_unary(record, bools({3, 7}), logical_not, F1(1 - x));
}

REEL_RECORD(bitwise_and, .tfjs = "bitwiseAnd", .torch = "bitwise_and") {
  on_integers(record, bitwise_and, F2(bits(whole(a) & whole(b))));
  record.refuses("expected bool, int32 or int64", [] { return ones({2}) & 1; });
}

REEL_RECORD(bitwise_or, .torch = "bitwise_or") {
  on_integers(record, bitwise_or, F2(bits(whole(a) | whole(b))));
}
REEL_RECORD(bitwise_xor, .torch = "bitwise_xor") {
  on_integers(record, bitwise_xor, F2(bits(whole(a) ^ whole(b))));
}

/// Shifts by counts within the width and beyond it.
void shifts(Record& record, Binary op, double (*reference)(double, double)) {
  check_binary(record, integers({40}, -99, 99), given({7, 1}, {0, 1, 5, 20, 32, 40, -1}, DType::int32), op,
               reference, {.tolerance = exact});
  check_binary(record, integers({9}, -99, 99, DType::int64), integers({9}, 0, 20, DType::int64), op,
               reference, {.tolerance = exact, .may_fall_back = true});
  record.refuses("an operand is float32; expected int32 or int64", [=] { return op(ones({2}), 1); });
}

REEL_RECORD(left_shift, .torch = "bitwise_left_shift") {
  shifts(record, left_shift, F2(b < 0 || b >= 32 ? 0 : a * std::exp2(b)));
}
REEL_RECORD(right_shift, .torch = "bitwise_right_shift") {
  shifts(record, right_shift, F2(std::floor(a / std::exp2(b < 0 ? 32 : b))));
}

REEL_RECORD(bitwise_not, .torch = "bitwise_not") {
  check_unary(record, integers({9}, -9, 9), bitwise_not, F1(-1 - x));
  check_unary(record, bools({9}), bitwise_not, F1(1 - x));
}

#undef F1
#undef F2
#undef UNARY
#undef UNARY_NUMBER

}  // namespace
}  // namespace reel::test
