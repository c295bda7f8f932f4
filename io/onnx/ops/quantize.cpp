// Quantized ops. Their integers are held as int32, and their sums are exact.

#include <array>

#include "window.hpp"

namespace reel::io::onnx {
namespace {

/// A scale or a zero point, as it broadcasts to `x`: one for all, one for each index along `axis`, or one for
/// each `block` of those. An absent one is 0.
Operand spread_over(const Tensor& x, const Tensor& parameter, int axis, std::int64_t block = 0) {
  if (!parameter.defined()) return 0;
  if (parameter.size() == 1) return reshape(parameter, {});
  if (block > 0) return gather(parameter, floor_divide(arange(x.shape(axis)), block), {axis});
  return parameter.rank() == 1 ? laid_along(parameter, axis, x.rank()) : parameter;
}

/// `steps`, rounded and moved by the zero point, within the range of `type`.
Value saturated(Tensor steps, Operand zero, Type type) {
  const TypeInfo& info = info_of(type);
  if (info.held != DType::int32) reject("it cannot quantize to ", info.stored.name());
  return {clip(round(std::move(steps)) + std::move(zero), info.lowest(), info.lowest() + info.count() - 1),
          type};
}

Function quantize(const Node& n) {
  n.ignore({"saturate"});  // It is for float8.
  return [axis = n.small("axis", 1), block = n.small("block_size", 0),
          precision = n.integer("precision", 0) != 0 ? n.type("precision", {}) : Type::undefined,
          type = n.integer("output_dtype", 0) != 0 ? n.type("output_dtype", {}) : Type::uint8](Call& c) {
    const Tensor steps = converted(c[0] / spread_over(c[0], c[1], axis, block),
                                   precision != Type::undefined ? precision : c.type(1));
    return Values{saturated(steps, spread_over(c[0], c[2], axis, block), c.has(2) ? c.type(2) : type)};
  };
}

Function dequantize(const Node& n) {
  return [axis = n.small("axis", 1), block = n.small("block_size", 0),
          type = n.integer("output_dtype", 0) != 0 ? n.type("output_dtype", {}) : Type::undefined](Call& c) {
    return Values{{(c[0] - spread_over(c[0], c[2], axis, block)) * spread_over(c[0], c[1], axis, block),
                   type != Type::undefined ? type : c.type(1)}};
  };
}

/// `x` as uint8 over its own range, with the scale and the zero point.
Values quantize_dynamically(const Tensor& x) {
  const Tensor low = minimum(min(stop_gradient(x)), 0);
  const Tensor range = maximum(max(stop_gradient(x)), 0) - low;
  const Tensor scale = where(range > 0, range / 255, 1);
  const Tensor zero = clip(round(-low / scale), 0, 255);
  return {saturated(x / scale, zero, Type::uint8), scale, {zero, Type::uint8}};
}

/// The product of `a` less its zero point, which may be one for each row, and `b` less its own for each
/// column.
Tensor integer_product(const Tensor& a, const Tensor& a_zero, const Tensor& b, const Tensor& b_zero) {
  return matmul(a - spread_over(a, a_zero, -2), b - spread_over(b, b_zero, -1));
}

Tensor scaled_product(const Tensor& a, const Tensor& a_scale, const Tensor& a_zero, const Tensor& b,
                      const Tensor& b_scale, const Tensor& b_zero) {
  return integer_product(a, a_zero, b, b_zero) * (spread_over(a, a_scale, -2) * spread_over(b, b_scale, -1));
}

Tensor with_bias(Tensor y, const Tensor& bias) { return bias.defined() ? std::move(y) + bias : y; }

Values dynamic_product(Call& c) {
  const Values a = quantize_dynamically(c[0]);
  return {with_bias(scaled_product(cast(a[0].tensor, DType::int32), a[1].tensor,
                                   cast(a[2].tensor, DType::int32), c[1], c[2], c[3]),
                    c[4])};
}

/// In float32 if no sum can pass 2^24, and else in float64.
Tensor integer_convolution(const Convolution& convolve, const Tensor& x, const Tensor& x_zero,
                           const Tensor& filter, const Tensor& filter_zero) {
  constexpr std::int64_t most_exact_terms = (1 << 24) / (255 * 255);
  const DType dtype = filter.size() <= filter.shape(0) * most_exact_terms ? DType::float32 : DType::float64;
  const Tensor sums = convolve(cast(x - spread_over(x, x_zero, -1), dtype),
                               cast(filter - spread_over(filter, filter_zero, 0), dtype), {});
  return cast(round(sums), DType::int32);
}

Function quantized_convolution(const Node& n) {
  return [convolve = convolution_of(n)](Call& c) {
    const Tensor sums = with_bias(integer_convolution(convolve, c[0], c[2], c[3], c[5]), c[8]);
    return Values{saturated(sums * (c[1] * c[4] / c[6]), c[7], c.type(7))};
  };
}

/// The numbers of `bits` each in the bytes of each row, the lowest first.
Tensor unpacked(const Tensor& bytes, std::int64_t rows, int bits) {
  return flatten(right_shift(reshape(bytes, {rows, -1, 1}), arange(0, 8, bits)) & ((1 << bits) - 1), 1);
}

Function low_bit_product(const Node& n) {
  n.ignore({"accuracy_level"});  // It only allows less.
  const int bits = n.small("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) n.unsupported(detail::join({"bits = ", bits}));
  return [bits, depth = n.small("K"), columns = n.small("N"), block = n.small("block_size")](Call& c) {
    if (c.has(4)) reject("g_idx is not supported");
    const Tensor levels = reshape(unpacked(c[1], columns, bits), {columns, -1, block});
    const auto per_block = [&](const Tensor& values) {
      return expand_dims(part_along(reshape(values, {columns, -1}), 1, {.stop = levels.shape(1)}), 2);
    };
    const Operand zero = !c.has(3)
                             ? Operand(1 << (bits - 1))
                             : per_block(c.type(3) == Type::uint8 ? unpacked(c[3], columns, bits) : c[3]);
    const Tensor weights = part_along(flatten((levels - zero) * per_block(c[2]), 1), 1, {.stop = depth});
    return Values{matmul(c[0], weights, {.transpose_b = true, .bias = c[5]})};
  };
}

constexpr auto quantize_table = std::to_array<Op>({
    {"DequantizeLinear", "ff?f", plain, dequantize},
    {"DynamicQuantizeLinear", "x", plain,
     [](const Node&) -> Function { return [](Call& c) { return quantize_dynamically(c[0]); }; }},
    {"QuantizeLinear", "xf?f", plain, quantize},
    {"com.microsoft.DequantizeLinear", "ff?f", plain, dequantize},
    {"com.microsoft.QuantizeLinear", "xf?f", plain, quantize},

    {"ConvInteger", "xx?xx", image,
     REEL_ONNX_WITH((convolve = convolution_of(n)),
                    {integer_convolution(convolve, c[0], c[2], c[1], c[3]), Type::int32})},
    {"MatMulInteger", "xx?xx", plain, REEL_ONNX({integer_product(c[0], c[2], c[1], c[3]), Type::int32})},
    {"QLinearConv", "xxxxxxxx?x", image, quantized_convolution},
    {"QLinearMatMul", "xxxxxxxx", plain,
     REEL_ONNX(saturated(scaled_product(c[0], c[1], c[2], c[3], c[4], c[5]) / c[6], c[7], c.type(7)))},
    {"com.microsoft.DynamicQuantizeMatMul", "xxx?xw", plain,
     [](const Node&) -> Function { return dynamic_product; }},
    {"com.microsoft.MatMulIntegerToFloat", "xxxx?xxw", plain,
     REEL_ONNX({with_bias(scaled_product(c[0], c[2], c[4], c[1], c[3], c[5]), c[6]), c.type(2)})},
    {"com.microsoft.MatMulNBits", "xxx?xxw", plain, low_bit_product},
});

}  // namespace

std::span<const Op> quantize_ops() { return quantize_table; }

}  // namespace reel::io::onnx
