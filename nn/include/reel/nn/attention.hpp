#pragma once

#include <cstdint>
#include <optional>

#include <reel/nn/linear.hpp>
#include <reel/nn/norm.hpp>
#include <reel/ops/activation.hpp>

namespace reel::nn {

/// How a `MultiHeadAttention` is made.
struct MultiHeadAttentionOptions {
  /// Whether query i sees only the keys up to i.
  bool causal = false;
  /// The rate of dropout on the attention weights, in training.
  double dropout = 0;
  /// Whether its layers have biases.
  bool bias = true;
  /// The width of the keys as they are given; by default that of the queries.
  std::optional<std::int64_t> key_width{};
  /// The same for the values.
  std::optional<std::int64_t> value_width{};
};

/// Attention with several heads over `[batch, time, width]`, with the state of PyTorch's
/// `MultiheadAttention`.
///
/// A mask is bool, true where a query may see a key, or holds numbers that are added to the scores. It
/// broadcasts to `[batch, queries, keys]`, or with four axes to `[batch, heads, queries, keys]`. A query that
/// sees no key attends to zeros. An undefined mask hides nothing.
class REEL_API MultiHeadAttention : public Module<MultiHeadAttention> {
 public:
  /// `heads` must divide `width`.
  MultiHeadAttention(std::int64_t width, std::int64_t heads, const MultiHeadAttentionOptions& options = {});

  /// Self-attention: `x` gives the queries, the keys and the values.
  Tensor forward(const Tensor& x, Mode mode) const { return forward(x, x, x, {}, mode); }
  /// Self-attention under a mask.
  Tensor forward(const Tensor& x, const Tensor& mask, Mode mode) const {
    return forward(x, x, x, mask, mode);
  }
  /// Attention of `query` to another sequence. The result has the shape of `query`.
  Tensor forward(const Tensor& query, const Tensor& key, const Tensor& value, Mode mode) const {
    return forward(query, key, value, {}, mode);
  }
  /// The same under a mask.
  Tensor forward(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 Mode mode) const;
  void members(Visitor& visit) override;

  /// `[3 * width, width]`, for queries, keys and values; undefined if their widths differ.
  Parameter in_proj_weight;
  /// `[width, width]`; this and the next two are defined only if the widths differ.
  Parameter q_proj_weight;
  /// `[width, key_width]`.
  Parameter k_proj_weight;
  /// `[width, value_width]`.
  Parameter v_proj_weight;
  /// `[3 * width]`, or undefined.
  Parameter in_proj_bias;
  /// Mixes the heads' results.
  Linear out_proj;

 private:
  std::int64_t heads_;
  MultiHeadAttentionOptions options_;
};

/// How a `TransformerBlock` is made, with PyTorch's defaults.
struct TransformerBlockOptions {
  /// The width between the two linear layers.
  std::int64_t hidden = 2048;
  /// The rate, in training, on the attention weights, the hidden values and both branches' results.
  double dropout = 0.1;
  /// Between the two linear layers.
  Activation activation = Activation::relu();
  /// Whether each branch begins with its norm, as in GPT, rather than the sum being normalized.
  bool norm_first = false;
  /// Whether a position sees only itself and those before it.
  bool causal = false;
  /// Of the norms.
  double epsilon = 1e-5;
  /// Whether its layers have biases.
  bool bias = true;
};

/// Self-attention and then two linear layers, each as a residual branch: PyTorch's `TransformerEncoderLayer`.
class REEL_API TransformerBlock : public Module<TransformerBlock> {
 public:
  /// `heads` must divide `width`.
  TransformerBlock(std::int64_t width, std::int64_t heads, const TransformerBlockOptions& options = {});

  /// From `[batch, time, width]` to the same.
  Tensor forward(const Tensor& x, Mode mode) const { return forward(x, {}, mode); }
  /// The same under a mask: see `MultiHeadAttention`.
  Tensor forward(const Tensor& x, const Tensor& mask, Mode mode) const;
  void members(Visitor& visit) override;

  /// The first branch.
  MultiHeadAttention self_attn;
  /// The second branch begins with this.
  Linear linear1;
  /// And ends with this.
  Linear linear2;
  /// The norm of the first branch.
  LayerNorm norm1;
  /// The norm of the second.
  LayerNorm norm2;

 private:
  TransformerBlockOptions options_;
};

}  // namespace reel::nn
