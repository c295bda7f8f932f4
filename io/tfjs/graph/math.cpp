// Element-wise ops, reductions, products and normalizations.

#include <algorithm>
#include <array>
#include <cmath>

#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/einsum.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/fft.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/norm.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/ops/view.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

template <Tensor (*op)(Tensor)>
Tensors unary(Call& c) {
  return {op(c.take(0))};
}

template <Tensor (*op)(Operand, Operand)>
Tensors binary(Call& c) {
  return {op(c.take(0), c.take(1))};
}

Tensor quotient(Operand a, Operand b) {
  const bool integers = a.dtype() == DType::int32 && b.dtype() == DType::int32;
  return (integers ? floor_divide : divide)(std::move(a), std::move(b));
}

/// A vector chooses among the rows, where `SelectV2` would broadcast it along the last axis.
Tensors select(Call& c) {
  const bool rows = c[0].rank() == 1 && c[1].rank() > 1;
  const Tensor condition = rows ? reshape(c[0], c[0].shape().concat(Dims::filled(c[1].rank() - 1, 1))) : c[0];
  return {where(condition, c.take(1), c.take(2))};
}

Function leaky(const Node& n) {
  return [alpha = n["alpha"].number(0.2)](Call& c) { return Tensors{leaky_relu(c.take(0), alpha)}; };
}

Function unit_step(const Node& n) {
  return [alpha = n["alpha"].number(0)](Call& c) {
    const bool stays_whole = c[0].dtype() == DType::int32 && alpha == std::trunc(alpha);
    return Tensors{step(c.take(0), stays_whole ? Operand(std::llround(alpha)) : Operand(alpha))};
  };
}

Function convert(const Node& n) {
  return [dtype = n.dtype("DstT")](Call& c) { return Tensors{cast(c.take(0), dtype)}; };
}

Function bias_add(const Node& n) {
  if (!n.channels_first()) return binary<add>;
  return [](Call& c) { return Tensors{moveaxis(moveaxis(c[0], 1, -1) + c[1], -1, 1)}; };
}

using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&);

Function reduce_with(const Node& n, Reduction op) {
  return [op, keep = n["keep_dims"].flag()](Call& c) { return Tensors{op(c[0], dims_in(c[1]), {keep})}; };
}

template <Reduction op>
Function reduction(const Node& n) {
  return reduce_with(n, op);
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return norm(x, axes, {.keep_dims = options.keep_dims});
}

template <Tensor (*op)(const Tensor&, int, const ScanOptions&)>
Function scan(const Node& n) {
  return [options = ScanOptions{n["exclusive"].flag(), n["reverse"].flag()}](Call& c) {
    return Tensors{op(c[0], integer_in(c[1]), options)};
  };
}

Function product(const Node& n) {
  const bool transpose_a = n["transpose_a"].otherwise(n["adj_x"]).flag();
  const bool transpose_b = n["transpose_b"].otherwise(n["adj_y"]).flag();
  return [=, epilogue = Epilogue(n)](Call& c) {
    return Tensors{matmul(c[0], c[1], {transpose_a, transpose_b, epilogue.bias(c), epilogue.activation(c)})};
  };
}

Function contraction(const Node& n) {
  return [equation = n.text("equation", "")](Call& c) { return Tensors{einsum(equation, c.inputs)}; };
}

/// A graph that was frozen in training uses the statistics of the batch, and may have no others.
Function fused_batch_norm(const Node& n) {
  return [axis = n.channels_first() ? 1 : -1, epsilon = n["epsilon"].number(0.001),
          training = n["is_training"].flag(), share = n["exponential_avg_factor"].number(1)](Call& c) {
    const Tensor x = moveaxis(c[0], axis, -1);
    const BatchNormOptions options{c[1], c[2], epsilon};
    const bool has_statistics = c[3].size() > 0;
    if (has_statistics && !training)
      return Tensors{moveaxis(batch_norm(x, c[3], c[4], options), -1, axis), c[3], c[4]};
    const auto [y, mean, variance] = batch_norm_training(x, options);
    const auto samples = static_cast<double>(x.shape().slice(0, x.rank() - 1).product());
    const auto moving = [&](const Tensor& old, const Tensor& fresh) {
      return has_statistics ? old + (fresh - old) * share : fresh;
    };
    return Tensors{moveaxis(y, -1, axis), moving(c[3], mean),
                   moving(c[4], variance * (samples / std::max(samples - 1, 1.0)))};
  };
}

LocalResponseOptions local_response_options(const Node& n) {
  return {n["depth_radius"].integer(5), n["bias"].number(1), n["alpha"].number(1), n["beta"].number(0.5)};
}

Function local_response(const Node& n) {
  return [options = local_response_options(n)](Call& c) {
    return Tensors{local_response_normalization(c[0], options)};
  };
}

Function local_response_grad(const Node& n) {
  return [options = local_response_options(n)](Call& c) {
    return Tensors{
        backward(c[1], c[0], [&](const Tensor& x) { return local_response_normalization(x, options); })};
  };
}

constexpr auto math_op_table = std::to_array<Op>({
    {"Abs", "x", unary<abs>},
    {"Acos", "x", unary<acos>},
    {"Acosh", "x", unary<acosh>},
    {"Asin", "x", unary<asin>},
    {"Asinh", "x", unary<asinh>},
    {"Atan", "x", unary<atan>},
    {"Atanh", "x", unary<atanh>},
    {"Ceil", "x", unary<ceil>},
    {"ComplexAbs", "x", unary<abs>},
    {"Cos", "x", unary<cos>},
    {"Cosh", "x", unary<cosh>},
    {"Elu", "x", unary<elu>},
    {"Erf", "x", unary<erf>},
    {"Exp", "x", unary<exp>},
    {"Expm1", "x", unary<expm1>},
    {"Floor", "x", unary<floor>},
    {"Inv", "x", unary<reciprocal>},
    {"Invert", "x", unary<bitwise_not>},
    {"IsFinite", "x", unary<isfinite>},
    {"IsInf", "x", unary<isinf>},
    {"IsNan", "x", unary<isnan>},
    {"Log", "x", unary<log>},
    {"Log1p", "x", unary<log1p>},
    {"LogicalNot", "x", unary<logical_not>},
    {"Neg", "x", unary<negative>},
    {"Reciprocal", "x", unary<reciprocal>},
    {"Relu", "x", unary<relu>},
    {"Relu6", "x", unary<relu6>},
    {"Rint", "x", unary<round>},
    {"Round", "x", unary<round>},
    {"Rsqrt", "x", unary<rsqrt>},
    {"Selu", "x", unary<selu>},
    {"Sigmoid", "x", unary<sigmoid>},
    {"Sign", "x", unary<sign>},
    {"Sin", "x", unary<sin>},
    {"Sinh", "x", unary<sinh>},
    {"Softplus", "x", unary<softplus>},
    {"Sqrt", "x", unary<sqrt>},
    {"Square", "x", unary<square>},
    {"Tan", "x", unary<tan>},
    {"Tanh", "x", unary<tanh>},
    {"Cast", "x", convert},
    {"Erfc", "x", REEL_RUN(1 - erf(c.take(0)))},
    {"LeakyRelu", "x", leaky},
    {"Softsign", "x", REEL_RUN(c[0] / (abs(c[0]) + 1))},
    {"Step", "x", unit_step},

    {"Add", "vv", binary<add>},
    {"AddV2", "vv", binary<add>},
    {"Atan2", "xx", binary<atan2>},
    {"BitwiseAnd", "xx", binary<bitwise_and>},
    {"BitwiseOr", "xx", binary<bitwise_or>},
    {"BitwiseXor", "xx", binary<bitwise_xor>},
    {"Complex", "xx", binary<complex>},
    {"Div", "xx", binary<quotient>},
    {"Equal", "xx", binary<equal>},
    {"FloorDiv", "xx", binary<floor_divide>},
    {"FloorMod", "xx", binary<mod>},
    {"Greater", "xx", binary<greater>},
    {"GreaterEqual", "xx", binary<greater_equal>},
    {"Less", "xx", binary<less>},
    {"LessEqual", "xx", binary<less_equal>},
    {"LogicalAnd", "xx", binary<logical_and>},
    {"LogicalOr", "xx", binary<logical_or>},
    {"Maximum", "xx", binary<maximum>},
    {"Minimum", "xx", binary<minimum>},
    {"Mod", "xx", binary<mod>},
    {"Mul", "vv", binary<multiply>},
    {"NotEqual", "xx", binary<not_equal>},
    {"Pow", "xx", binary<pow>},
    {"RealDiv", "xx", binary<quotient>},
    {"SquaredDifference", "xx", binary<squared_difference>},
    {"Sub", "xx", binary<subtract>},
    {"AddN", "xx*", REEL_RUN(add_n(c.inputs))},
    {"BiasAdd", "xw", bias_add},
    {"ClipByValue", "xxx", REEL_RUN(clip(c.take(0), c[1], c[2]))},
    {"DivNoNan", "xx", REEL_RUN(divide_no_nan(c.take(0), c[1]))},
    {"EluGrad", "xx", REEL_RUN(where(c[1] > 0, c[0], c[0] * (c[1] + 1)))},
    {"Prelu", "xw", REEL_RUN(prelu(c.take(0), c[1]))},
    {"Select", "xxx", select},
    {"SelectV2", "xxx", REEL_RUN(where(c[0], c.take(1), c.take(2)))},

    {"Angle", "x", REEL_RUN(angle(c[0]))},
    {"Conj", "x", REEL_RUN(conj(c[0]))},
    {"Imag", "x", REEL_RUN(imag(c[0]))},
    {"Real", "x", REEL_RUN(real(c[0]))},
    {"FFT", "x", REEL_RUN(fft(c[0]))},
    {"IFFT", "x", REEL_RUN(ifft(c[0]))},
    {"RFFT", "xh", REEL_RUN(rfft(c[0], {integer_in(c[1])}))},
    {"IRFFT", "xh", REEL_RUN(irfft(c[0], {integer_in(c[1])}))},

    {"All", "xh", reduction<all>},
    {"Any", "xh", reduction<any>},
    {"EuclideanNorm", "xh", reduction<euclidean_norm>},
    {"Max", "xh", reduction<max>},
    {"Mean", "xh", reduction<mean>},
    {"Min", "xh", reduction<min>},
    {"Prod", "xh", reduction<prod>},
    {"Sum", "xh", reduction<sum>},
    {"ArgMax", "xh", REEL_RUN(argmax(c[0], integer_in(c[1])))},
    {"ArgMin", "xh", REEL_RUN(argmin(c[0], integer_in(c[1])))},
    {"Cumprod", "xh", scan<cumprod>},
    {"Cumsum", "xh", scan<cumsum>},
    {"L2Loss", "x", REEL_RUN(sum(square(c.take(0))) / 2)},

    {"BatchMatMul", "ww", product},
    {"BatchMatMulV2", "ww", product},
    {"BatchMatMulV3", "ww", product},
    {"MatMul", "ww", product},
    {"_FusedMatMul", "www*", product},
    {"Einsum", "ww*", contraction},

    {"FusedBatchNorm", "xwwss", fused_batch_norm},
    {"FusedBatchNormV2", "xwwss", fused_batch_norm},
    {"FusedBatchNormV3", "xwwss", fused_batch_norm},
    {"LRN", "x", local_response},
    {"LRNGrad", "xxx", local_response_grad},
    {"LogSoftmax", "x", REEL_RUN(log_softmax(c[0]))},
    {"Softmax", "x", REEL_RUN(softmax(c[0]))},
});

}  // namespace

std::span<const Op> math_ops() { return math_op_table; }

}  // namespace reel::io::tfjs
