// Normalization, dropout and losses.

#include <array>

#include <reel/kernels/channel_norm.hpp>

#include "../op.hpp"

namespace reel::io::onnx {
namespace {

Function batch_normalization(const Node& n) {
  n.ignore({"is_test"});  // Its outputs tell.
  n.require("spatial", 1);
  if (n.wants(3) || n.wants(4)) n.unsupported("the outputs saved_mean and saved_var");
  return [epsilon = n.real("epsilon", 1e-5), momentum = n.real("momentum", 0.9),
          always = n.flag("training_mode") || n.wants(1) || n.wants(2)](Call& c) {
    const BatchNormOptions options{c[1], c[2], epsilon};
    if (!always && !c.training()) return Values{batch_norm(c[0], c[3], c[4], options)};
    const BatchNormResult batch = batch_norm_training(c[0], options);
    Values results{batch.y};
    results[0].channels_last = std::exchange(c.channels_last, false);
    for (const std::size_t i : {3U, 4U}) {
      const Tensor running =
          moving_average(c[i], stop_gradient(i == 3 ? batch.mean : batch.variance), momentum);
      if (c.training() && c.inputs[i].variable != nullptr)
        c.inputs[i].variable->assign(cast(running, c[i].dtype()));
      results.emplace_back(running, c.type(i));
    }
    return results;
  };
}

/// Input 0, in either layout, normalized within each of so many groups of channels. The scale and the offset
/// have a value for each channel, or for each group.
Tensor normalize_groups(const Call& c, std::int64_t groups, double epsilon) {
  const Tensor& x = c[0];
  const std::int64_t channels = x.shape(c.axis(1));
  if (groups < 1 || channels % groups != 0)
    reject("its ", channels, " channels do not make ", groups, " groups");
  if (x.size() == 0) return x;
  if (c.channels_last && c[1].shape() == Shape{channels} && c[2].shape() == Shape{channels})
    return detail::normalize_channels(x, {c[1], c[2], epsilon}, groups).y;
  const int axis = c.channels_last ? 2 : 1;
  const Tensor grouped = reshape(x, c.channels_last ? Shape{x.shape(0), -1, groups, channels / groups}
                                                    : Shape{x.shape(0), groups, channels / groups, -1});
  const auto parameter = [&](const Tensor& given) {
    Shape shape = Dims::filled(4, 1);
    shape[axis] = groups;
    shape[axis + 1] = -1;
    return reshape(given, shape);
  };
  if (!c.channels_last)
    return reshape(
        multiply_add(layer_norm(grouped, {.epsilon = epsilon, .axis = 2}), parameter(c[1]), parameter(c[2])),
        x.shape());
  const Moments statistics = moments(grouped, {1, 3}, {true});
  return reshape(
      batch_norm(grouped, statistics.mean, statistics.variance, {parameter(c[1]), parameter(c[2]), epsilon}),
      x.shape());
}

Function instance_normalization(const Node& n) {
  return [epsilon = n.real("epsilon", 1e-5)](Call& c) {
    Value x = c.inputs[0];
    if (x.groups != 0) {
      const auto for_channels = [&](const Tensor& given) {
        return flatten(
            broadcast_to(reshape(given, {x.groups, 1}), {x.groups, x.tensor.shape(-1) / x.groups}));
      };
      x.tensor =
          detail::normalize_channels(x.tensor, {for_channels(c[1]), for_channels(c[2]), epsilon}, x.groups).y;
      x.variable = nullptr;
      return Values{x};
    }
    c.channels_last = x.channels_last;
    return Values{normalize_groups(c, c[0].shape(c.axis(1)), epsilon)};
  };
}

Function group_normalization(const Node& n) {
  n.ignore({"stash_type"});  // Nothing is computed in less than float32.
  return [groups = n.small("num_groups"), epsilon = n.real("epsilon", 1e-5)](Call& c) {
    return Values{normalize_groups(c, groups, epsilon)};
  };
}

/// Normalizes the last axes of `x`, with parameters that may be broadcast. Its statistics follow if they are
/// wanted.
struct RowNorm {
  RowNorm(const Node& n, bool centers, double default_epsilon)
      : centred(centers),
        axis(n.small("axis", -1)),
        epsilon(n.real("epsilon", default_epsilon)),
        with_statistics(n.wants(1) || n.wants(2)) {
    n.ignore({"stash_type"});
  }

  Values operator()(const Tensor& x, const Tensor& scale, const Tensor& offset) const {
    const int first = resolve_axis(axis, x.shape(), "axis");
    const Shape row = x.shape().slice(first, x.rank());
    const auto op = centred ? layer_norm : rms_norm;
    const bool fused = scale.shape() == row && (!offset.defined() || offset.shape() == row);
    Values results{fused ? op(x, {scale, offset, epsilon, axis})
                         : multiply_add(op(x, {.epsilon = epsilon, .axis = axis}), scale,
                                        offset.defined() ? Operand(offset) : 0),
                   {},
                   {}};
    if (!with_statistics) return results;
    const Tensor rows = flatten(x, first);
    const Tensor centre = centred ? mean(rows, -1, {true}) : zeros_like(part_along(rows, -1, {.stop = 1}));
    const Shape kept = x.shape().slice(0, first).concat(Dims::filled(row.size(), 1));
    results[1] = {reshape(centre, kept), Type::float32};
    results[2] = {reshape(rsqrt(mean(square(rows - centre), -1) + epsilon), kept), Type::float32};
    return results;
  }

  bool centred;
  int axis;
  double epsilon;
  bool with_statistics;
};

template <bool centred>
Function row_normalization(const Node& n) {
  if (!centred && n.wants(1)) n.unsupported("the output inv_std_var");
  return [normalize = RowNorm(n, centred, 1e-5)](Call& c) { return normalize(c[0], c[1], c[2]); };
}

template <bool centred>
Function skip_normalization(const Node& n) {
  return [normalize = RowNorm(n, centred, 1e-12)](Call& c) {
    const std::size_t bias = centred ? 4 : 3;
    Tensor total = c.take(0) + c.take(1);
    if (c.has(bias)) total = std::move(total) + c[bias];
    Values results = normalize(total, c[2], centred ? c[3] : Tensor());
    results.emplace_back(total);
    return results;
  };
}

Function embed_normalization(const Node& n) {
  n.ignore({"mask_index_type"});
  return [epsilon = n.real("epsilon", 1e-12)](Call& c) {
    Tensor total = gather(c[2], c.indices(0, 0)) +
                   (c.has(8) ? gather(c[3], c.indices(8, 0)) : slice(c[3], {0}, {c[0].shape(1)}));
    if (c.has(1)) total = std::move(total) + gather(c[4], c.indices(1, 0));
    const Tensor lengths = c.has(7) ? sum(c.indices(7, 0), 1) : zeros({c[0].shape(0)}, {DType::int32});
    return Values{layer_norm(total, {c[5], c[6], epsilon}), {lengths, Type::int32}, total};
  };
}

Function local_response(const Node& n) {
  return [size = n.small("size"), alpha = n.real("alpha", 1e-4), beta = n.real("beta", 0.75),
          bias = n.real("bias", 1)](Call& c) {
    if (size % 2 == 1)
      return Values{local_response_normalization(c[0], {size / 2, bias, alpha / size, beta})};
    const Tensor squares = pad(flatten(square(c[0]), 0, -2), {{0, 0}, {(size - 1) / 2, size / 2}});
    return Values{
        c[0] /
        pow(multiply_add(reshape(mean(frame(squares, size, 1), -1), c[0].shape()), alpha, bias), beta)};
  };
}

Function mean_variance_normalization(const Node& n) {
  return [axes = n.has("axes") ? Axes(n.integers("axes")) : Axes{0, 2, 3}](Call& c) {
    constexpr double epsilon = 1e-9;
    return Values{(c[0] - mean(c[0], axes, {true})) / (stddev(c[0], axes, {true}) + epsilon)};
  };
}

Function dropout_function(const Node& n) {
  n.ignore({"seed", "is_test"});
  return [ratio = n.real("ratio", 0.5), with_mask = n.wants(1), mask_type = n.opset >= 10](Call& c) {
    const bool drops = c.training() || (c.has(2) && c.integer(2) != 0);
    const double rate = !drops ? 0 : c.has(1) ? c.number(1) : ratio;
    if (!with_mask) return Values{rate > 0 ? dropout(c[0], rate) : c.take(0)};
    const Tensor factors = dropout(ones_like(c[0]), rate);
    return Values{where(factors > 0, c[0] * factors, 0),
                  {factors > 0, mask_type ? Type::boolean : c.type(0)}};
  };
}

/// Gives the loss, and the log-probabilities `[batch, classes, ...]`.
template <bool from_logits>
Function classification_loss(const Node& n) {
  enum class Over : std::uint8_t { mean, sum, none };
  const auto over =
      n.choice<Over>("reduction", {{"mean", Over::mean}, {"sum", Over::sum}, {"none", Over::none}});
  return [over, ignores = n.has("ignore_index"), ignored = n.small("ignore_index", 0)](Call& c) {
    const Tensor logs = from_logits ? log_softmax(c[0], 1) : c[0];
    const Tensor given = c.indices(1, 0);
    const Tensor counts = not_equal(given, ignored) | !ignores;
    const Tensor labels = where(counts, given, 0);
    const Tensor weights = where(counts, c.has(2) ? gather(c[2], labels) : ones({}, {logs.dtype()}), 0);
    const Tensor losses =
        -where(counts, squeeze(take_along_axis(logs, expand_dims(labels, 1), 1), 1), 0) * weights;
    return Values{over == Over::none  ? losses
                  : over == Over::sum ? sum(losses)
                                      : sum(losses) / sum(weights),
                  logs};
  };
}

constexpr auto norm_table = std::to_array<Op>({
    {"BatchNormalization", "xwwss", image, batch_normalization},
    {"GroupNormalization", "xww", any_layout, group_normalization},
    {"InstanceNormalization", "xww", as_it_is, instance_normalization},
    {"LayerNormalization", "xw?w", plain, row_normalization<true>},
    {"LpNormalization", "x", any_layout,
     REEL_ONNX_WITH((axis = n.small("axis", -1), p = n.integer("p", 2)),
                    divide_no_nan(c[0], norm(c[0], c.axis(axis), {static_cast<double>(p), true})))},
    {"LRN", "x", image, local_response},
    {"MeanVarianceNormalization", "x", plain, mean_variance_normalization},
    {"RMSNormalization", "xw", plain, row_normalization<false>},
    {"SimplifiedLayerNormalization", "xw", plain, row_normalization<false>},
    {"com.microsoft.EmbedLayerNormalization", "i?iwwwwwii", plain, embed_normalization},
    {"com.microsoft.SkipLayerNormalization", "xvw?ww", plain, skip_normalization<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", "xvw?w", plain, skip_normalization<false>},

    {"Dropout", "x?hh", any_layout | random, dropout_function},
    {"NegativeLogLikelihoodLoss", "xi?x", plain, classification_loss<false>},
    {"SoftmaxCrossEntropyLoss", "xi?x", plain, classification_loss<true>},
});

}  // namespace

std::span<const Op> norm_ops() { return norm_table; }

}  // namespace reel::io::onnx
