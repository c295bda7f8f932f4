#include <reel/nn/attention.hpp>

#include <array>
#include <utility>

#include <reel/kernels/join.hpp>
#include <reel/ops/attention.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

constexpr std::string_view attention_name = "MultiHeadAttention";

/// The parts for queries, keys and values; undefined if `x` is.
std::array<Tensor, 3> thirds(const Tensor& x, int axis) {
  std::array<Tensor, 3> parts;
  if (x.defined()) detail::cut({axis}, x, parts);
  return parts;
}

/// `mask`, for scores `[batch, heads, queries, keys]`.
Tensor aligned_mask(const Tensor& mask, const Shape& scores) {
  if (!mask.defined()) return {};
  Tensor aligned = mask.rank() == 3 ? expand_dims(mask, 1) : mask;
  if (!broadcasts_to(aligned.shape(), scores)) {
    detail::fail(attention_name, "the mask has shape ", mask.shape(), ", which does not broadcast to ",
                 mask.rank() > 3 ? scores : Shape{scores[0], scores[2], scores[3]});
  }
  if (mask.dtype() != DType::boolean && !dtypes::floats.contains(mask.dtype()))
    detail::fail(attention_name, "the mask is ", mask.dtype(), "; expected bool, or ", dtypes::floats,
                 " to add");
  return aligned;
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t width, std::int64_t heads,
                                       const MultiHeadAttentionOptions& options)
    : out_proj(positive(attention_name, "width", width), width, {options.bias}),
      heads_(positive(attention_name, "heads", heads)),
      options_(options) {
  if (width % heads != 0) detail::fail(attention_name, heads, " heads do not divide a width of ", width);
  share(attention_name, "dropout", options.dropout);
  const std::int64_t key_width = positive(attention_name, "key_width", options.key_width.value_or(width));
  const std::int64_t value_width =
      positive(attention_name, "value_width", options.value_width.value_or(width));
  if (key_width == width && value_width == width) {
    in_proj_weight = Parameter({3 * width, width}, init::xavier_uniform());
  } else {
    q_proj_weight = Parameter({width, width}, init::xavier_uniform());
    k_proj_weight = Parameter({width, key_width}, init::xavier_uniform());
    v_proj_weight = Parameter({width, value_width}, init::xavier_uniform());
  }
  if (!options.bias) return;
  in_proj_bias = Parameter({3 * width}, init::constant(0));
  out_proj.bias.initialize(init::constant(0));
}

Tensor MultiHeadAttention::forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                   const Tensor& mask, Mode mode) const {
  const std::int64_t width = out_proj.weight.shape()[0];
  const std::int64_t key_width = options_.key_width.value_or(width);
  const std::int64_t value_width = options_.value_width.value_or(width);
  if (query.rank() != 3 || key.rank() != 3 || query.shape(2) != width ||
      key.shape() != Shape{query.shape(0), key.shape(1), key_width} ||
      value.shape() != Shape{query.shape(0), key.shape(1), value_width}) {
    detail::fail(attention_name, "query, key and value have shapes ", query.shape(), ", ", key.shape(),
                 " and ", value.shape(), "; expected [batch, queries, ", width, "], [batch, keys, ",
                 key_width, "] and [batch, keys, ", value_width, "]");
  }

  std::array<Tensor, 3> qkv{query, key, value};
  if (query.id() == key.id() && key.id() == value.id()) {
    qkv = thirds(matmul(query, in_proj_weight, {.transpose_b = true, .bias = in_proj_bias}), 2);
  } else {
    const std::array<Tensor, 3> weights =
        in_proj_weight.defined() ? thirds(in_proj_weight, 0)
                                 : std::array<Tensor, 3>{q_proj_weight, k_proj_weight, v_proj_weight};
    const std::array<Tensor, 3> biases = thirds(in_proj_bias, 0);
    for (std::size_t i = 0; i < 3; ++i)
      qkv[i] = matmul(qkv[i], weights[i], {.transpose_b = true, .bias = biases[i]});
  }
  for (Tensor& x : qkv) x = swapaxes(reshape(x, {x.shape(0), x.shape(1), heads_, width / heads_}), 1, 2);

  const Tensor attended =
      attention(qkv[0], qkv[1], qkv[2],
                {.causal = options_.causal,
                 .mask = aligned_mask(mask, {query.shape(0), heads_, query.shape(1), key.shape(1)}),
                 .dropout = mode == training ? options_.dropout : 0});
  return out_proj(reshape(swapaxes(attended, 1, 2), query.shape()));
}

void MultiHeadAttention::members(Visitor& visit) {
  visit("in_proj_weight", in_proj_weight);
  visit("q_proj_weight", q_proj_weight);
  visit("k_proj_weight", k_proj_weight);
  visit("v_proj_weight", v_proj_weight);
  visit("in_proj_bias", in_proj_bias);
  visit("out_proj", out_proj);
}

TransformerBlock::TransformerBlock(std::int64_t width, std::int64_t heads,
                                   const TransformerBlockOptions& options)
    : self_attn(width, heads, {options.causal, options.dropout, options.bias}),
      linear1(width, positive("TransformerBlock", "hidden", options.hidden), {options.bias}),
      linear2(options.hidden, width, {options.bias}),
      norm1(width, {.epsilon = options.epsilon, .bias = options.bias}),
      norm2(width, {.epsilon = options.epsilon, .bias = options.bias}),
      options_(options) {}

Tensor TransformerBlock::forward(const Tensor& x, const Tensor& mask, Mode mode) const {
  const double rate = mode == training ? options_.dropout : 0;
  const auto residual = [&](const Tensor& input, const LayerNorm& norm, const auto& branch) {
    if (options_.norm_first) return dropout(branch(norm(input)), rate) + input;
    return norm(dropout(branch(input), rate) + input);
  };
  const Tensor attended = residual(x, norm1, [&](const Tensor& h) { return self_attn(h, mask, mode); });
  return residual(attended, norm2, [&](const Tensor& h) {
    return linear2(dropout(activate(linear1(h), options_.activation), rate));
  });
}

void TransformerBlock::members(Visitor& visit) {
  visit("self_attn", self_attn);
  visit("linear1", linear1);
  visit("linear2", linear2);
  visit("norm1", norm1);
  visit("norm2", norm2);
}

}  // namespace reel::nn
