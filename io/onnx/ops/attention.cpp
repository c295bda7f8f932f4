// Attention and rotary embedding: ONNX's own, and those that ONNX Runtime's optimizer writes.

#include <array>
#include <cmath>
#include <limits>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// `[batch, length, heads * width]` as `[batch, heads, length, width]`, unless it has that form.
Tensor split_heads(const Tensor& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads < 1)
    reject("an input of shape ", x.shape(), " cannot be split into ", heads, " heads");
  return swapaxes(reshape(x, {x.shape(0), x.shape(1), heads, x.shape(2) / heads}), 1, 2);
}

Tensor join_heads(const Tensor& x) { return flatten(swapaxes(x, 1, 2), 2); }

Tensor after_past(const Tensor& past, const Tensor& x) { return past.defined() ? concat({past, x}, 2) : x; }

/// Attention over `[batch, heads, length, width]`, in which several heads of queries may share one of keys.
struct Heads {
  /// These take masks that broadcast to `[batch, heads, queries, keys]`.
  void add_bias(const Tensor& more) { bias = bias.defined() ? bias + more : more; }
  void see_only(const Tensor& these) { visible = visible.defined() ? visible & these : these; }
  Tensor key_numbers() const { return count_along(k.shape(2), 3, 4); }
  Tensor query_numbers() const { return count_along(q.shape(2), 2, 4); }

  /// `stages` gets the scores as they are scaled, masked, capped and normalized.
  Tensor attend(std::vector<Tensor>* stages = nullptr) {
    const std::int64_t shared = k.shape(1);
    if (shared == 0 || q.shape(1) % shared != 0)
      reject("its ", q.shape(1), " heads of queries cannot share ", shared, " of keys");
    const auto grouped = [&](const Tensor& x) {
      return reshape(x, {x.shape(0), shared, x.shape(1) / shared, x.shape(2), x.shape(3)});
    };
    if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(q.shape(3)));
    if (stages == nullptr && cap == 0 && causal_from.value_or(0) >= 0) {
      const Tensor mask = !visible.defined() ? bias
                          : bias.defined()   ? where(visible, bias, hidden_score)
                                             : visible;
      return attention(q, k, v,
                       {.causal = causal_from.has_value(),
                        .scale = scale,
                        .mask = mask,
                        .causal_offset = causal_from.value_or(0),
                        .grouped_heads = true});
    }

    if (causal_from) see_only(key_numbers() <= query_numbers() + *causal_from);
    const auto masked = [&](const Tensor& scores) {
      return visible.defined() ? where(visible, scores, hidden_score) : scores;
    };
    const Tensor scaled = flatten(matmul(grouped(q * scale), grouped(k), {.transpose_b = true}), 1, 2);
    const Tensor biased = bias.defined() ? scaled + bias : scaled;
    // The cap must not bring back what the mask has hidden.
    const Tensor capped = masked(cap > 0 ? where(isinf(biased), biased, cap * tanh(biased / cap)) : biased);
    // A query that sees no key gives zeros.
    const Tensor blind = equal(max(stop_gradient(capped), -1, {true}), hidden_score);
    const Tensor weights = where(blind, 0, softmax(where(blind, 0, capped)));
    if (stages != nullptr) *stages = {scaled, masked(biased), capped, weights};
    return flatten(matmul(grouped(weights), grouped(v)), 1, 2);
  }

  Tensor q;
  Tensor k;
  Tensor v;
  /// 0 stands for the usual one.
  double scale = 0;
  double cap = 0;
  /// If attention is causal, the number of keys before the first query's own.
  std::optional<std::int64_t> causal_from{};
  Tensor bias{};
  Tensor visible{};
};

Function standard_attention(const Node& n) {
  n.ignore({"softmax_precision"});  // Nothing is computed in less than float32.
  const int stage = n.small("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) n.unsupported(detail::join({"qk_matmul_output_mode = ", stage}));
  return [stage, with_scores = n.wants(3), heads = n.small("q_num_heads", 0),
          shared = n.small("kv_num_heads", 0), causal = n.flag("is_causal"), scale = n.real("scale", 0),
          cap = n.real("softcap", 0)](Call& c) {
    Heads a{split_heads(c[0], heads), after_past(c[4], split_heads(c[1], shared)),
            after_past(c[5], split_heads(c[2], shared)), scale, cap};
    if (causal) a.causal_from = c.has(4) ? c[4].shape(2) : 0;
    if (c.has(3)) {
      const bool of_bools = c[3].dtype() == DType::boolean;
      std::vector<Margin> margins(static_cast<std::size_t>(c[3].rank()));
      margins.at(static_cast<std::size_t>(resolve_axis(-1, c[3].shape(), "the mask"))).after =
          a.k.shape(2) - c[3].shape(-1);
      const Tensor mask = pad(c[3], margins, {.value = of_bools ? 0 : hidden_score});
      of_bools ? a.see_only(mask) : a.add_bias(mask);
    }
    if (c.has(6)) a.see_only(a.key_numbers() < laid_along(c.indices(6, 0), 0, 4));
    std::vector<Tensor> stages(4);
    const Tensor y = a.attend(with_scores ? &stages : nullptr);
    return Values{c[0].rank() == 3 ? join_heads(y) : y, a.k, a.v, stages[stage]};
  };
}

/// What the two ops of com.microsoft for one kind of heads have in common.
struct PaddedAttention {
  explicit PaddedAttention(const Node& n)
      : heads(n.small("num_heads")),
        causal(n.flag("unidirectional")),
        scale(n.real("scale", 0)),
        filler(n.real("mask_filter_value", -10000)) {}

  /// `padding` has a length for each sequence, then perhaps a start for each; or a 1 for each key that
  /// counts.
  Tensor operator()(Heads& a, const Tensor& padding, const Tensor& bias) const {
    a.scale = scale;
    if (causal) a.causal_from = a.k.shape(2) - a.q.shape(2);
    if (bias.defined()) a.add_bias(bias);
    if (padding.defined()) a.add_bias(where(counted_keys(a, padding), 0, filler));
    return join_heads(a.attend());
  }

  static Tensor counted_keys(const Heads& a, const Tensor& padding) {
    const std::int64_t batch = a.q.shape(0);
    if (padding.rank() > 1) return reshape(padding > 0, {batch, 1, -1, a.k.shape(2)});
    if (padding.size() == batch) return a.key_numbers() < laid_along(padding, 0, 4);
    const std::vector<Tensor> ends = unstack(reshape(padding, {2, batch, 1, 1, 1}));
    return (a.key_numbers() < ends[0]) & (a.key_numbers() >= ends[1]);
  }

  int heads;
  bool causal;
  double scale;
  double filler;
};

Function projecting_attention(const Node& n) {
  n.require("do_rotary", 0);
  n.require("past_present_share_buffer", 0);
  return [attend = PaddedAttention(n), sizes = n.integers("qkv_hidden_sizes"),
          with_present = n.wants(1)](Call& c) {
    const Tensor all = matmul(c[0], c[1], {.bias = c[2]});
    const std::vector<Tensor> qkv = sizes.size() == 3 ? split(all, sizes, -1) : split(all, 3, -1);
    const auto cached = [&](int i) {
      return after_past(c.has(4) ? index(c[4], {i}) : Tensor(), split_heads(qkv[i + 1], attend.heads));
    };
    Heads a{split_heads(qkv[0], attend.heads), cached(0), cached(1)};
    return Values{attend(a, c[3], c[5]), with_present ? stack({a.k, a.v}) : Tensor()};
  };
}

Function multi_head_attention(const Node& n) {
  if (n.wants(3)) n.unsupported("the output qk");
  return [attend = PaddedAttention(n)](Call& c) {
    if (!c.has(1) || !c.has(2)) reject("queries, keys and values that are packed together are not supported");
    const std::vector<Tensor> biases =
        c.has(3) ? split(c[3], {c[0].shape(-1), c[0].shape(-1), -1}) : std::vector<Tensor>();
    // Keys and values that come in heads have their bias already.
    const auto part = [&](std::size_t i) {
      return split_heads(c.has(3) && c[i].rank() == 3 ? c[i] + biases[i] : c[i], attend.heads);
    };
    Heads a{part(0), after_past(c[6], part(1)), after_past(c[7], part(2))};
    return Values{attend(a, c[4], c[5]), a.k, a.v};
  };
}

/// `x` in heads, turned by the rows of the tables that `positions [batch, length]` name.
Tensor turned_at(const Tensor& x, const Tensor& positions, const Tensor& cosines, const Tensor& sines,
                 bool interleaved) {
  const auto angles = [&](const Tensor& table) {
    return expand_dims(positions.defined() ? gather(table, positions) : table, 1);
  };
  return rotary_embedding(x, angles(cosines), angles(sines), {interleaved});
}

Function grouped_attention(const Node& n) {
  n.require("smooth_softmax", 0);
  n.require("qk_output", 0);
  return [heads = n.small("num_heads"), shared = n.small("kv_num_heads"), scale = n.real("scale", 0),
          cap = n.real("softcap", 0), window = n.small("local_window_size", -1), turns = n.flag("do_rotary"),
          interleaved = n.flag("rotary_interleaved")](Call& c) {
    const std::vector<Tensor> qkv =
        c.has(1) ? std::vector{split_heads(c[0], heads), split_heads(c[1], shared), split_heads(c[2], shared)}
                 : split(split_heads(c[0], heads + std::int64_t{2} * shared), {heads, shared, shared}, 1);
    Heads a{qkv[0], qkv[1], qkv[2], scale, cap};
    const std::int64_t length = a.q.shape(2);
    const std::int64_t total = c.integer(6);
    // Each sequence has a past of its own length, and a first prompt has none.
    const Tensor last_key = laid_along(c[5], 0, 4);
    const Tensor positions =
        a.query_numbers() + (length == total ? zeros_like(last_key) : last_key + 1 - length);
    if (turns) {
      for (Tensor* x : {&a.q, &a.k}) *x = turned_at(*x, flatten(positions, 1), c[7], c[8], interleaved);
    }
    const auto cached = [&](const Tensor& past, const Tensor& x) {
      const Tensor held = past.defined() ? past : part_along(x, 2, {.stop = 0});
      return put_along_axis(
          pad(held, {{0, 0}, {0, 0}, {0, std::max(total, held.shape(2)) - held.shape(2)}, {0, 0}}), positions,
          x, 2);
    };
    a.k = cached(c[3], a.k);
    a.v = cached(c[4], a.v);
    a.see_only(a.key_numbers() <= positions);
    if (window >= 0) a.see_only(a.key_numbers() > positions - window);
    return Values{join_heads(a.attend()), a.k, a.v};
  };
}

/// The op of com.microsoft has the positions before the tables, and may give only the first.
template <bool standard>
Function rotary(const Node& n) {
  if (n.real("scale", 1) != 1) n.unsupported("a scale");
  n.require("is_packed_batching", 0);
  n.ignore({"rotary_embedding_dim"});  // The tables tell.
  return [heads = n.small("num_heads", 0), interleaved = n.flag("interleaved")](Call& c) {
    const std::size_t tables = standard ? 1 : 2;
    const std::size_t numbers = standard ? 3 : 1;
    const Tensor x = split_heads(
        c[0], heads > 0 ? heads : c[0].shape(-1) / std::max<std::int64_t>(2 * c[tables].shape(-1), 1));
    Tensor positions = c.has(numbers) ? c.indices(numbers, 0) : Tensor();
    if (!standard && positions.rank() < 2) positions += count_along(x.shape(2), 1, 2);
    const Tensor y = turned_at(x, positions, c[tables], c[tables + 1], interleaved);
    return Values{c[0].rank() == 3 ? join_heads(y) : y};
  };
}

constexpr auto attention_table = std::to_array<Op>({
    {"Attention", "xxx?xxxi", plain, standard_attention},
    {"RotaryEmbedding", "xff?i", plain, rotary<true>},
    {"com.microsoft.Attention", "xw?wxxx", plain, projecting_attention},
    {"com.microsoft.GroupQueryAttention", "x?xxxxxhff", plain, grouped_attention},
    {"com.microsoft.MultiHeadAttention", "x?xxwxxxx", plain, multi_head_attention},
    {"com.microsoft.RotaryEmbedding", "xiff", plain, rotary<false>},
});

}  // namespace

std::span<const Op> attention_ops() { return attention_table; }

}  // namespace reel::io::onnx
