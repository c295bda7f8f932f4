#include <cmath>
#include <numbers>

#include <reel/grad_config.hpp>
#include <reel/kernels/elementwise.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "configs.hpp"

namespace reel {
namespace {
namespace formulas {

namespace k = kernels;
using detail::apply;

/// The names that the formulas below use for the parts of an element-wise call.
class Call {
 public:
  Call(const BackwardContext& context, const k::Elementwise& kernel) : context_(context), kernel_(kernel) {}

  /// For a formula that uses it once.
  Tensor dy() const { return context_.take_dy(); }
  const Tensor& x() const { return context_.input(0); }
  const Tensor& y() const { return context_.output(); }
  Operand a() const { return operand(0); }
  Operand b() const { return operand(1); }
  Operand c() const { return operand(2); }
  Operand d() const { return operand(3); }

 private:
  Operand operand(int i) const {
    return context_.has_input(i) ? Operand(context_.input(i))
                                 : Operand(kernel_.constants[static_cast<std::size_t>(i)]);
  }

  const BackwardContext& context_;
  const k::Elementwise& kernel_;
};

/// The gradient of one operand: an expression in `g`, and what it needs saved.
#define RULE(saved, ...)                      \
  {saved, [](auto& context) -> Tensor {       \
     const Call g(context, context.kernel()); \
     return __VA_ARGS__;                      \
   }}
/// The rule of an operand on which the result is piecewise constant.
#define ZERO {save::nothing, [](auto&) { return Tensor(); }}

constexpr Saved none = save::nothing;
constexpr Saved a = save::input(0);
constexpr Saved b = save::input(1);
constexpr Saved c = save::input(2);
constexpr Saved d = save::input(3);
constexpr Saved x = a;
constexpr Saved y = save::output();

/// b a^(b - 1), which is 0 wherever b is, also at a = 0.
Tensor power_slope(const Call& g) {
  if (const Operand power = g.b(); power.is_number()) {
    return power.number() * pow(g.a(), power.number() == 0 ? 0 : power.number() - 1);
  }
  return g.b() * pow(g.a(), where(equal(g.x(), 0) & equal(g.b(), 0), 0, g.b() - 1));
}

/// a^b log(a), and 0 where a <= 0.
Tensor exponent_slope(const Call& g) {
  if (const Operand base = g.a(); base.is_number()) {
    const double positive = base.number() <= 0 ? 1 : base.number();
    return pow(positive, g.b()) * std::log(positive);
  }
  const Tensor positive = where(g.a() <= 0, 1, g.a());
  return pow(positive, g.b()) * log(positive);
}

/// v / (a^2 + b^2), scaled so that the squares neither overflow nor vanish. One of a and b may be a number.
Tensor over_squared_length(const Operand& v, const Call& g) {
  const auto size = [](const Operand& side) {
    return side.is_number() ? Operand(std::abs(side.number())) : Operand(abs(stop_gradient(side.tensor())));
  };
  const Tensor unit = maximum(size(g.a()), size(g.b()));
  return v / unit / (square(g.a() / unit) + square(g.b() / unit)) / unit;
}

Tensor normal_density(const Tensor& value) {
  return exp(-0.5 * square(value)) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// The second derivative of silu.
Tensor silu_curvature(const Tensor& value) {
  const Tensor s = sigmoid(value);
  return s * sigmoid(-value) * (2 + value * (1 - 2 * s));
}

void register_arithmetic() {
  register_gradient<k::Add>({RULE(none, g.dy())});
  register_gradient<k::Subtract>({RULE(none, g.dy()), RULE(none, -g.dy())});
  register_gradient<k::Multiply>({RULE(b, g.dy() * g.b()), RULE(a, g.dy() * g.a())});
  register_gradient<k::Divide>({RULE(b, g.dy() / g.b()), RULE(b | y, -(g.dy() * (g.y() / g.b())))});
  register_gradient<k::FloorDivide>({ZERO});
  register_gradient<k::Mod>({RULE(none, g.dy()), RULE(a | b, -(g.dy() * floor_divide(g.a(), g.b())))});
  register_gradient<k::Pow>({RULE(a | b, g.dy() * power_slope(g)), RULE(a | b, g.dy() * exponent_slope(g))});
  register_gradient<k::Maximum>(
      {RULE(a | b, where(g.a() < g.b(), 0, g.dy())), RULE(a | b, where(g.a() < g.b(), g.dy(), 0))});
  register_gradient<k::Minimum>(
      {RULE(a | b, where(g.a() > g.b(), 0, g.dy())), RULE(a | b, where(g.a() > g.b(), g.dy(), 0))});
  register_gradient<k::SquaredDifference>(
      {RULE(a | b, 2 * (g.a() - g.b()) * g.dy()), RULE(a | b, 2 * (g.b() - g.a()) * g.dy())});
  register_gradient<k::Atan2>({RULE(a | b, g.dy() * over_squared_length(g.b(), g)),
                               RULE(a | b, -g.dy() * over_squared_length(g.a(), g))});
  register_gradient<k::MultiplyAdd>({RULE(b, g.dy() * g.b()), RULE(a, g.dy() * g.a()), RULE(none, g.dy())});
  register_gradient<k::Clip>({
      RULE(a | b | c, apply<k::ClipGrad>(g.dy(), g.a(), g.b(), g.c())),
      RULE(a | b, where(g.a() < g.b(), g.dy(), 0)),
      RULE(a | b | c, where((g.a() >= g.b()) & (g.a() > g.c()), g.dy(), 0)),
  });
  register_gradient<k::Where>({{}, RULE(x, where(g.x(), g.dy(), 0)), RULE(x, where(g.x(), 0, g.dy()))});
}

void register_functions() {
  register_gradient<k::Negative>({RULE(none, -g.dy())});
  register_gradient<k::Abs>({RULE(x, g.dy() * sign(g.x()))});
  register_gradient<k::Sign>({ZERO});
  register_gradient<k::Square>({RULE(x, g.dy() * (2 * g.x()))});
  register_gradient<k::Floor>({ZERO});
  register_gradient<k::Ceil>({ZERO});
  register_gradient<k::Round>({ZERO});
  register_gradient<k::Reciprocal>({RULE(y, g.dy() * -square(g.y()))});
  register_gradient<k::Sqrt>({RULE(y, g.dy() / (2 * g.y()))});
  register_gradient<k::Rsqrt>({RULE(y, g.dy() * (-0.5 * g.y() * square(g.y())))});
  register_gradient<k::Exp>({RULE(y, g.dy() * g.y())});
  register_gradient<k::Expm1>({RULE(x, g.dy() * exp(g.x()))});
  register_gradient<k::Log>({RULE(x, g.dy() / g.x())});
  register_gradient<k::Log1p>({RULE(x, g.dy() / (g.x() + 1))});
  register_gradient<k::Sin>({RULE(x, g.dy() * cos(g.x()))});
  register_gradient<k::Cos>({RULE(x, g.dy() * -sin(g.x()))});
  register_gradient<k::Tan>({RULE(y, g.dy() * (1 + square(g.y())))});
  // (1 - x) (1 + x) keeps the digits that 1 - x^2 loses near the ends of the domain.
  register_gradient<k::Asin>({RULE(x, g.dy() * rsqrt((1 - g.x()) * (1 + g.x())))});
  register_gradient<k::Acos>({RULE(x, g.dy() * -rsqrt((1 - g.x()) * (1 + g.x())))});
  register_gradient<k::Atan>({RULE(x, g.dy() / (1 + square(g.x())))});
  register_gradient<k::Sinh>({RULE(x, g.dy() * cosh(g.x()))});
  register_gradient<k::Cosh>({RULE(x, g.dy() * sinh(g.x()))});
  register_gradient<k::Tanh>({RULE(y, apply<k::TanhGrad>(g.dy(), g.y()))});
  register_gradient<k::Asinh>({RULE(y, g.dy() / cosh(g.y()))});
  register_gradient<k::Acosh>({RULE(y, g.dy() / sinh(g.y()))});
  register_gradient<k::Atanh>({RULE(x, g.dy() / ((1 - g.x()) * (1 + g.x())))});
  register_gradient<k::Erf>({RULE(x, g.dy() * (2 * std::numbers::inv_sqrtpi * exp(-square(g.x()))))});
}

void register_activations() {
  register_gradient<k::Relu>({RULE(y, apply<k::ReluGrad>(g.dy(), g.y()))});
  register_gradient<k::Relu6>({RULE(y, apply<k::Relu6Grad>(g.dy(), g.y()))});
  register_gradient<k::Step>({ZERO, RULE(x, where(g.x() <= 0, g.dy(), 0))});
  register_gradient<k::Prelu>(
      {RULE(a | b, apply<k::PreluGrad>(g.dy(), g.a(), g.b())), RULE(x, g.dy() * minimum(g.x(), 0))});
  register_gradient<k::Elu>({RULE(y, apply<k::EluGrad>(g.dy(), g.y()))});
  register_gradient<k::Selu>({RULE(y, apply<k::SeluGrad>(g.dy(), g.y()))});
  register_gradient<k::Sigmoid>({RULE(y, apply<k::SigmoidGrad>(g.dy(), g.y()))});
  register_gradient<k::Softplus>({RULE(x, apply<k::SoftplusGrad>(g.dy(), g.x()))});
  register_gradient<k::Silu>({RULE(x, apply<k::SiluGrad>(g.dy(), g.x()))});
  register_gradient<k::Gelu>({RULE(x, apply<k::GeluGrad>(g.dy(), g.x()))});
}

/// A backward row is linear in its first operand, so that operand's gradient is the row itself.
void register_backward_rows() {
  register_gradient<k::ClipGrad>({RULE(b | c | d, apply<k::ClipGrad>(g.dy(), g.b(), g.c(), g.d())), ZERO});
  register_gradient<k::ReluGrad>({RULE(b, apply<k::ReluGrad>(g.dy(), g.b())), ZERO});
  register_gradient<k::Relu6Grad>({RULE(b, apply<k::Relu6Grad>(g.dy(), g.b())), ZERO});
  register_gradient<k::PreluGrad>({RULE(b | c, apply<k::PreluGrad>(g.dy(), g.b(), g.c())), ZERO,
                                   RULE(a | b, where(g.b() > 0, 0, g.dy() * g.a()))});
  register_gradient<k::EluGrad>(
      {RULE(b, apply<k::EluGrad>(g.dy(), g.b())), RULE(a | b, where(g.b() > 0, 0, g.dy() * g.a()))});
  register_gradient<k::SeluGrad>(
      {RULE(b, apply<k::SeluGrad>(g.dy(), g.b())), RULE(a | b, where(g.b() > 0, 0, g.dy() * g.a()))});
  register_gradient<k::SoftplusGrad>(
      {RULE(b, apply<k::SoftplusGrad>(g.dy(), g.b())),
       RULE(a | b, g.dy() * g.a() * sigmoid(g.b().tensor()) * sigmoid(-g.b().tensor()))});
  register_gradient<k::TanhGrad>(
      {RULE(b, apply<k::TanhGrad>(g.dy(), g.b())), RULE(a | b, g.dy() * g.a() * (-2 * g.b()))});
  register_gradient<k::SigmoidGrad>(
      {RULE(b, apply<k::SigmoidGrad>(g.dy(), g.b())), RULE(a | b, g.dy() * g.a() * (1 - 2 * g.b()))});
  register_gradient<k::SiluGrad>({RULE(b, apply<k::SiluGrad>(g.dy(), g.b())),
                                  RULE(a | b, g.dy() * g.a() * silu_curvature(g.b().tensor()))});
  register_gradient<k::GeluGrad>({
      RULE(b, apply<k::GeluGrad>(g.dy(), g.b())),
      RULE(a | b, g.dy() * g.a() * normal_density(g.b().tensor()) * (2 - g.b() * g.b())),
  });
}

#undef RULE
#undef ZERO

}  // namespace formulas
}  // namespace

void detail::register_elementwise_gradients() {
  using namespace formulas;
  register_arithmetic();
  register_functions();
  register_activations();
  register_backward_rows();
  kernels::for_each_row([]<class K>(K) {
    constexpr k::Domain domain = k::row_of(K::row).domain;
    if (domain == k::Domain::comparison || domain == k::Domain::logic || domain == k::Domain::bits ||
        domain == k::Domain::integer)
      mark_not_differentiable<K>();
  });
}

}  // namespace reel
