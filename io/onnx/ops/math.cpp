// Ops that work element by element, and products.

#include <array>

#include <reel/nn/activation.hpp>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

using Unary = Tensor (*)(Tensor);
using Binary = Tensor (*)(Operand, Operand);

Function unary_function(Unary op) {
  return [op](Call& c) { return Values{op(c.take(0))}; };
}

template <Unary op>
Function unary(const Node& /*node*/) {
  return unary_function(op);
}

/// Input 1 with its first axis under `axis` of input 0, as opsets before 7 broadcast.
Tensor aligned_at(const Call& c, int axis) {
  const int following = c[0].rank() - resolve_axis(axis, c[0].shape(), "axis") - c[1].rank();
  return reshape(c[1], c[1].shape().concat(Dims::filled(following, 1)));
}

/// Folds any number of inputs.
Function binary_function(const Node& n, Binary op) {
  if (n.opset < 7 && n.flag("broadcast") && n.has("axis")) {
    n.traits = plain;
    return [op, axis = n.small("axis")](Call& c) { return Values{op(c[0], aligned_at(c, axis))}; };
  }
  return [op](Call& c) {
    Tensor result = c.take(0);
    for (std::size_t i = 1; i < c.inputs.size(); ++i) result = op(std::move(result), c.take(i));
    return Values{result};
  };
}

template <Binary op>
Function binary(const Node& n) {
  return binary_function(n, op);
}

bool is_integer(const Operand& x) { return dtypes::indices.contains(x.dtype()); }

/// The remainder with the sign of `a`.
Tensor truncated_mod(Operand a, Operand b) {
  const Tensor negative = a < 0;
  if (!is_integer(a)) {
    const Tensor rest = mod(abs(std::move(a.tensor())), abs(std::move(b.tensor())));
    return where(negative, -rest, rest);
  }
  const Tensor rest = mod(std::move(a), b);
  return where(not_equal(rest, 0) & (negative ^ (b < 0)), rest - b, rest);
}

Tensor truncated_divide(Operand a, Operand b) {
  return is_integer(a) ? floor_divide(a - truncated_mod(a, b), b) : std::move(a) / std::move(b);
}

Values power(Call& c) {
  // An integer's real power is rounded only once, and int64 would take a GPU's work to the host.
  if (is_integer(c[0]) && !is_integer(c[1])) return {pow(c[0], cast(c[1], DType::float64))};
  const DType dtype = c[0].dtype();
  return {pow(c.take(0), cast(c[1], dtype))};
}

Function shift(const Node& n) {
  if (!n.has("direction")) reject("it lacks the attribute direction");
  return binary_function(n, n.choice<Binary>("direction", {{"LEFT", left_shift}, {"RIGHT", right_shift}}));
}

Function clip_function(const Node& n) {
  const auto bound = [&](std::string_view name) {
    return n.has(name) ? std::optional(n.real(name, 0)) : std::nullopt;
  };
  return [low = bound("min"), high = bound("max")](Call& c) {
    const auto limit = [&](std::optional<double> attribute, std::size_t input) {
      return attribute      ? std::optional<Operand>(*attribute)
             : c.has(input) ? std::optional<Operand>(c[input])
                            : std::nullopt;
    };
    const std::optional<Operand> least = limit(low, 1);
    const std::optional<Operand> most = limit(high, 2);
    if (least && most) return Values{clip(c.take(0), *least, *most)};
    return Values{least ? maximum(c.take(0), *least) : most ? minimum(c.take(0), *most) : c.take(0)};
  };
}

Function prelu_function(const Node& n) {
  const bool per_channel = n.opset < 7;
  if (per_channel) n.traits = plain;
  return [per_channel](Call& c) {
    return Values{prelu(c[0], per_channel && c[1].rank() == 1 && c[0].rank() > 1 ? aligned_at(c, 1) : c[1])};
  };
}

Tensor scaled_elu(const Tensor& x, double alpha) {
  return alpha == 1 ? elu(x) : where(x > 0, x, alpha * elu(x));
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) {
  return clip(multiply_add(x, alpha, beta), 0, 1);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is a `Unary`.
Tensor gelu_by_tanh(Tensor x) { return nn::GeluTanh::forward(x); }

Tensor swish(const Tensor& x, double alpha) {
  if (alpha == 1) return silu(x);
  // An infinite x must not meet a gate of 0.
  const Tensor gate = sigmoid(alpha * x);
  return where(equal(gate, 0), 0, x * gate);
}

Function cast_function(const Node& n) {
  n.ignore({"saturate", "round_mode"});  // They are for float8.
  return [to = n.op == "Cast" ? supported_type(n.integer("to")) : Type::undefined](Call& c) {
    const Type type = to != Type::undefined ? to : c.type(1);
    return Values{{converted(c.take(0), type), type}};
  };
}

Function gemm(const Node& n) {
  n.ignore({"broadcast"});
  return [alpha = n.real("alpha", 1), beta = n.real("beta", 1),
          options = MatmulOptions{n.flag("transA"), n.flag("transB")}](Call& c) {
    const Tensor bias = !c.has(2) || beta == 0 ? Tensor() : beta == 1 ? c[2] : beta * c[2];
    if (alpha == 1) return Values{matmul(c[0], c[1], {options.transpose_a, options.transpose_b, bias})};
    return Values{multiply_add(matmul(c[0], c[1], options), alpha, bias.defined() ? Operand(bias) : 0)};
  };
}

Function fused_matmul(const Node& n) {
  n.require("transBatchA", 0);
  n.require("transBatchB", 0);
  return gemm(n);
}

Function einsum_function(const Node& n) {
  std::string equation(n.text("equation"));
  std::erase(equation, ' ');
  return [equation](Call& c) {
    std::vector<Tensor> operands;
    for (const Value& input : c.inputs) operands.push_back(input.tensor);
    return Values{einsum(equation, operands)};
  };
}

constexpr auto math_table = std::to_array<Op>({
    {"Abs", "x", any_layout, unary<abs>},
    {"Acos", "x", any_layout, unary<acos>},
    {"Acosh", "x", any_layout, unary<acosh>},
    {"Asin", "x", any_layout, unary<asin>},
    {"Asinh", "x", any_layout, unary<asinh>},
    {"Atan", "x", any_layout, unary<atan>},
    {"Atanh", "x", any_layout, unary<atanh>},
    {"BitwiseNot", "x", any_layout, unary<bitwise_not>},
    {"Ceil", "x", any_layout, unary<ceil>},
    {"Cos", "f", any_layout, unary<cos>},
    {"Cosh", "x", any_layout, unary<cosh>},
    {"Erf", "x", any_layout, unary<erf>},
    {"Exp", "x", any_layout, unary<exp>},
    {"Floor", "x", any_layout, unary<floor>},
    {"IsInf", "x", any_layout,
     REEL_ONNX_WITH((low = n.flag("detect_negative", true), high = n.flag("detect_positive", true)), isinf(c[0]) & where(c[0] < 0, low, high))},
    {"IsNaN", "x", any_layout, unary<isnan>},
    {"Log", "x", any_layout, unary<log>},
    {"Neg", "x", any_layout, unary<negative>},
    {"Not", "x", any_layout, unary<logical_not>},
    {"Reciprocal", "x", any_layout, unary<reciprocal>},
    {"Round", "x", any_layout, unary<round>},
    {"Sign", "x", any_layout, unary<sign>},
    {"Sin", "f", any_layout, unary<sin>},
    {"Sinh", "x", any_layout, unary<sinh>},
    {"Sqrt", "x", any_layout, unary<sqrt>},
    {"Tan", "x", any_layout, unary<tan>},
    {"Tanh", "x", any_layout, unary<tanh>},

    {"Add", "vv", any_layout, binary<add>},
    {"And", "xx", any_layout, binary<logical_and>},
    {"BitShift", "xx", any_layout, shift},
    {"BitwiseAnd", "xx", any_layout, binary<bitwise_and>},
    {"BitwiseOr", "xx", any_layout, binary<bitwise_or>},
    {"BitwiseXor", "xx", any_layout, binary<bitwise_xor>},
    {"Div", "xx", any_layout, binary<truncated_divide>},
    {"Equal", "xx", any_layout, binary<equal>},
    {"Greater", "xx", any_layout, binary<greater>},
    {"GreaterOrEqual", "xx", any_layout, binary<greater_equal>},
    {"Less", "xx", any_layout, binary<less>},
    {"LessOrEqual", "xx", any_layout, binary<less_equal>},
    {"Max", "x*", any_layout, binary<maximum>},
    {"Mean", "x*", any_layout, REEL_ONNX_WITH((total = binary<add>(n)), total(c)[0].tensor / c.inputs.size())},
    {"Min", "x*", any_layout, binary<minimum>},
    {"Mod", "xx", any_layout, [](const Node& n) { return binary_function(n, n.flag("fmod") ? truncated_mod : mod); }},
    {"Mul", "vv", any_layout, binary<multiply>},
    {"Or", "xx", any_layout, binary<logical_or>},
    {"Pow", "xx", any_layout, [](const Node& n) { return n.opset < 7 ? binary<pow>(n) : power; }},
    {"Sub", "xx", any_layout, binary<subtract>},
    {"Sum", "v*", any_layout, binary<add>},
    {"Xor", "xx", any_layout, binary<logical_xor>},

    {"Cast", "x", any_layout | moves, cast_function},
    {"CastLike", "xm", any_layout | moves, cast_function},
    {"Clip", "x?xx", any_layout, clip_function},
    {"Where", "cxx", any_layout, REEL_ONNX(where(c.take(0), c.take(1), c.take(2)))},

    {"Celu", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 1)), alpha * elu(c.take(0) / alpha))},
    {"Elu", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 1)), scaled_elu(c[0], alpha))},
    {"Gelu", "x", any_layout, [](const Node& n) { return unary_function(n.choice<Unary>("approximate", {{"none", gelu}, {"tanh", gelu_by_tanh}})); }},
    {"HardSigmoid", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 0.2), beta = n.real("beta", 0.5)), hard_sigmoid(c[0], alpha, beta))},
    {"HardSwish", "x", any_layout, REEL_ONNX(maximum(c[0], -3) * hard_sigmoid(c[0], 1.0 / 6, 0.5))},
    {"LeakyRelu", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 0.01)), leaky_relu(c.take(0), alpha))},
    {"Mish", "x", any_layout, REEL_ONNX(nn::Mish::forward(c[0]))},
    {"PRelu", "xb", any_layout, prelu_function},
    {"Relu", "x", any_layout, unary<relu>},
    {"Selu", "x", any_layout,
     REEL_ONNX_WITH((alpha = n.real("alpha", 1.6732632423543772), gamma = n.real("gamma", 1.0507009873554805)), scaled_elu(c[0], alpha) * gamma)},
    {"Shrink", "x", any_layout,
     REEL_ONNX_WITH((bias = n.real("bias", 0), lambda = n.real("lambd", 0.5)), where(c[0] < -lambda, c[0] + bias, where(c[0] > lambda, c[0] - bias, 0)))},
    {"Sigmoid", "x", any_layout, unary<sigmoid>},
    {"Softplus", "x", any_layout, unary<softplus>},
    {"Softsign", "x", any_layout, REEL_ONNX(c[0] / (abs(c[0]) + 1))},
    {"Swish", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 1)), swish(c[0], alpha))},
    {"ThresholdedRelu", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 1)), where(c[0] > alpha, c[0], 0))},
    {"com.microsoft.BiasGelu", "xb", any_layout, REEL_ONNX(gelu(c.take(0) + c[1]))},
    {"com.microsoft.FastGelu", "x?b", any_layout, REEL_ONNX(gelu_by_tanh(c.has(1) ? c.take(0) + c[1] : c[0]))},
    {"com.microsoft.Gelu", "x", any_layout, unary<gelu>},
    {"com.microsoft.QuickGelu", "x", any_layout, REEL_ONNX_WITH((alpha = n.real("alpha", 1.702)), swish(c[0], alpha))},

    {"Det", "x", plain, REEL_ONNX(det(c[0]))},
    {"Einsum", "w*", plain, einsum_function},
    {"Gemm", "ww?w", reads_halves, gemm},
    {"MatMul", "ww", reads_halves, REEL_ONNX(matmul(c[0], c[1]))},
    {"com.microsoft.FusedMatMul", "ww", reads_halves, fused_matmul},
});

}  // namespace

std::span<const Op> math_ops() { return math_table; }

}  // namespace reel::io::onnx
