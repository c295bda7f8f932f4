// A row that ONNX has an op for becomes that op. The others are their formulas from elementwise.def, computed
// with a type that writes nodes.

#include <algorithm>
#include <array>
#include <numbers>

#include "draft.hpp"

namespace reel::io::onnx {
namespace {

namespace symbolic {

/// A value of the draft, or a number in a formula.
struct Term {
  Term(double value) : number(value) {}
  Term(Draft* owner, DType type, Name value) : draft(owner), dtype(type), name(std::move(value)) {}

  Draft* draft = nullptr;
  /// That of the formula, also for a condition.
  DType dtype{};
  Name name;
  double number = 0;
};

Term node(std::string_view op, std::initializer_list<Term> operands) {
  const Term& named = *std::ranges::find_if(operands, &Term::draft);
  std::vector<Name> inputs;
  for (const Term& x : operands)
    inputs.push_back(x.draft != nullptr ? x.name : named.draft->number(x.number, named.dtype));
  return {named.draft, named.dtype, named.draft->add(op, std::move(inputs))};
}

bool is_real(const Term& x) { return dtypes::floats.contains(x.dtype); }

#define REEL_BINARY_TERM(function, op) \
  Term function(const Term& a, const Term& b) { return node(op, {a, b}); }
#define REEL_UNARY_TERM(function, op) \
  Term function(const Term& a) { return node(op, {a}); }
REEL_BINARY_TERM(operator+, "Add")
REEL_BINARY_TERM(operator-, "Sub")
REEL_BINARY_TERM(operator*, "Mul")
REEL_BINARY_TERM(operator/, "Div")
REEL_BINARY_TERM(operator<, "Less")
REEL_BINARY_TERM(operator>, "Greater")
REEL_BINARY_TERM(operator<=, "LessOrEqual")
REEL_BINARY_TERM(operator>=, "GreaterOrEqual")
REEL_BINARY_TERM(operator==, "Equal")
REEL_BINARY_TERM(operator&&, "And")
REEL_BINARY_TERM(operator||, "Or")
REEL_BINARY_TERM(operator&, "BitwiseAnd")
REEL_BINARY_TERM(operator|, "BitwiseOr")
REEL_BINARY_TERM(operator^, "BitwiseXor")
REEL_BINARY_TERM(pow, "Pow")
REEL_UNARY_TERM(operator-, "Neg")
REEL_UNARY_TERM(operator!, "Not")
REEL_UNARY_TERM(abs, "Abs")
REEL_UNARY_TERM(sqrt, "Sqrt")
REEL_UNARY_TERM(exp, "Exp")
REEL_UNARY_TERM(log, "Log")
REEL_UNARY_TERM(erf, "Erf")
REEL_UNARY_TERM(sin, "Sin")
REEL_UNARY_TERM(cos, "Cos")
REEL_UNARY_TERM(tan, "Tan")
REEL_UNARY_TERM(asin, "Asin")
REEL_UNARY_TERM(acos, "Acos")
REEL_UNARY_TERM(atan, "Atan")
REEL_UNARY_TERM(sinh, "Sinh")
REEL_UNARY_TERM(cosh, "Cosh")
REEL_UNARY_TERM(tanh, "Tanh")
REEL_UNARY_TERM(asinh, "Asinh")
REEL_UNARY_TERM(acosh, "Acosh")
REEL_UNARY_TERM(atanh, "Atanh")
#undef REEL_BINARY_TERM
#undef REEL_UNARY_TERM

Term operator!=(const Term& a, const Term& b) { return !(a == b); }
Term select(const Term& condition, const Term& a, const Term& b) { return node("Where", {condition, a, b}); }
Term truth(const Term& condition) { return condition; }
Term divide(const Term& a, const Term& b) { return a / b; }
Term is_nan(const Term& x) { return is_real(x) ? node("IsNaN", {x}) : node("Less", {x, x}); }
Term is_inf(const Term& x) { return is_real(x) ? node("IsInf", {x}) : node("Less", {x, x}); }
Term floor(const Term& x) { return is_real(x) ? node("Floor", {x}) : x; }
Term ceil(const Term& x) { return is_real(x) ? node("Ceil", {x}) : x; }
Term round_even(const Term& x) { return is_real(x) ? node("Round", {x}) : x; }
Term erfc(const Term& x) { return 1 - erf(x); }

/// Near 0, three terms of the series keep the digits that adding 1 would lose.
Term expm1(const Term& x) { return select(abs(x) < 1e-2, x * (1 + x * (0.5 + x / 6)), exp(x) - 1); }
Term log1p(const Term& x) { return select(abs(x) < 1e-2, x * (1 - x * (0.5 - x / 3)), log(1 + x)); }

Term atan2(const Term& y, const Term& x) {
  constexpr double pi = std::numbers::pi;
  return select(y == 0 && x == 0, 0, atan(y / x) + select(x < 0, select(y < 0, -pi, pi), 0));
}

Term floor_mod(const Term& a, const Term& b) {
  if (!is_real(a)) return node("Mod", {a, select(b == 0, 1, b)});
  const Term rest{a.draft, a.dtype, a.draft->add("Mod", {a.name, b.name}, {{"fmod", 1}})};
  return select((rest < 0 && b > 0) || (rest > 0 && b < 0), rest + b, rest);
}

Term floor_divide(const Term& a, const Term& b) {
  const Term multiple = a - floor_mod(a, b);
  return is_real(a) ? select(b == 0, a / b, round_even(multiple / b))
                    : select(b == 0, 0, multiple / select(b == 0, 1, b));
}

/// ONNX shifts only unsigned integers.
[[noreturn]] Term left_shift(const Term& /*a*/, const Term& /*b*/) { throw Unsupported{"left_shift"}; }
[[noreturn]] Term right_shift(const Term& /*a*/, const Term& /*b*/) { throw Unsupported{"right_shift"}; }

using T = Term;
constexpr std::array formulas{
#define REEL_ROW(Type, name, arity, domain, cost, ...)                      \
  +[](const T& a, [[maybe_unused]] const T& b, [[maybe_unused]] const T& c, \
      [[maybe_unused]] const T& d) -> T { return __VA_ARGS__; },
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
};

}  // namespace symbolic

/// The op that is the whole row; else empty.
std::string_view own_op(kernels::Formula formula, DType dtype) {
  using enum kernels::Formula;
  if (formula == LogicalNot) return "Not";
  if (dtype == DType::boolean)
    return formula == LogicalAnd || formula == BitwiseAnd ? "And"
           : formula == LogicalOr || formula == BitwiseOr ? "Or"
                                                          : "Xor";
  constexpr auto ops =
      std::to_array<std::pair<kernels::Formula, std::string_view>>({{Where, "Where"},
                                                                    {Maximum, "Max"},
                                                                    {Minimum, "Min"},
                                                                    {Relu, "Relu"},
                                                                    {Elu, "Elu"},
                                                                    {Selu, "Selu"},
                                                                    {Sigmoid, "Sigmoid"},
                                                                    {Softplus, "Softplus"},
                                                                    {Reciprocal, "Reciprocal"}});
  const auto* found = std::ranges::find(ops, formula, &std::pair<kernels::Formula, std::string_view>::first);
  return found != ops.end() ? found->second : "";
}

}  // namespace

Name add_formula(Draft& draft, kernels::Formula formula, DType dtype, const std::vector<Name>& operands) {
  using kernels::Domain, kernels::Formula, symbolic::Term;
  const Domain domain = row_of(formula).domain;
  if (dtype == DType::boolean && (domain == Domain::comparison || domain == Domain::choice)) {
    // Runtimes compare and choose only among numbers.
    std::vector<Name> numbers = operands;
    for (std::size_t i = domain == Domain::choice ? 1 : 0; i < numbers.size(); ++i)
      numbers[i] = draft.cast(numbers[i], DType::int32);
    const Name result = add_formula(draft, formula, DType::int32, numbers);
    return domain == Domain::choice ? draft.cast(result, dtype) : result;
  }
  if (const std::string_view op = own_op(formula, dtype); !op.empty()) return draft.add(op, operands);
  std::vector<Term> x(kernels::max_arity, 0);
  for (std::size_t i = 0; i < operands.size(); ++i) x[i] = {&draft, dtype, operands[i]};
  // These are the forms that runtimes recognize.
  if (formula == Formula::Relu6) return symbolic::node("Clip", {x[0], 0, 6}).name;
  if (formula == Formula::Silu) return (x[0] * symbolic::node("Sigmoid", {x[0]})).name;
  if (formula == Formula::Gelu) {
    const Term gate = erf(x[0] / std::numbers::sqrt2) + 1;
    return (x[0] * gate * 0.5).name;
  }
  return symbolic::formulas.at(static_cast<std::size_t>(formula))(x[0], x[1], x[2], x[3]).name;
}

}  // namespace reel::io::onnx
