// Layers that scale and shift.

#include <algorithm>
#include <array>

#include <reel/detail/sizes.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/norm.hpp>
#include <reel/ops/view.hpp>

#include "keras3.hpp"
#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

/// As in Keras, a layer that is not trainable keeps to its moving statistics.
Function batch_normalization(const Layer& l) {
  l.refuse_flag("renorm");
  const Dims axes = l["axis"].dims(-1);
  if (axes.size() != 1) throw Unsupported{"BatchNormalization over several axes"};
  return [axis = static_cast<int>(axes[0]), learns = l.trainable(), epsilon = l["epsilon"].number(1e-3),
          momentum = l["momentum"].number(0.99), gamma = l.weight_if("scale", "gamma", -1),
          beta = l.weight_if("center", "beta", -1), mean = l.statistic("moving_mean"),
          variance = l.statistic("moving_variance"), heeds_mask = l.from_keras3()](Call& c) {
    const Tensor x = moveaxis(c[0], axis, -1);
    const BatchNormOptions options{c.weight(gamma), c.weight(beta), epsilon};
    if (c.mode == nn::inference || !learns)
      return Tensors{moveaxis(batch_norm(x, c.weight(mean), c.weight(variance), options), -1, axis)};
    if (heeds_mask && c.mask(0).defined()) reject("training it on masked steps is not supported");
    const BatchNormResult batch = batch_norm_training(x, options);
    const auto follow = [&](WeightId id, const Tensor& now) {
      c.variable(id).update(
          [&](Tensor& value) { value = multiply_add(value, momentum, now * (1 - momentum)); });
    };
    follow(mean, batch.mean);
    follow(variance, batch.variance);
    return Tensors{moveaxis(batch.y, -1, axis)};
  };
}

Function layer_normalization(const Layer& l) {
  l.refuse_flag("rms_scaling");
  return [axes = Axes(l["axis"].dims(-1)), epsilon = l["epsilon"].number(1e-3),
          gamma = l.weight_if("scale", "gamma"), beta = l.weight_if("center", "beta")](Call& c) {
    // The op normalizes the last axes, so the chosen ones go there, in their order.
    const Dims chosen = axes.resolve(c[0].shape(), "axis");
    Dims order;
    for (const bool last : {false, true}) {
      for (int axis = 0; axis < c[0].rank(); ++axis) {
        if ((std::ranges::count(chosen, axis) > 0) == last) order.push_back(axis);
      }
    }
    const Tensor x = transpose(c[0], order);
    const int first = x.rank() - chosen.size();
    const auto weight = [&](WeightId id) {
      return id == WeightId::none ? Tensor() : reshape(c.weight(id), x.shape().slice(first, x.rank()));
    };
    return Tensors{transpose(layer_norm(x, {weight(gamma), weight(beta), epsilon, first}),
                             detail::inverse_order(order))};
  };
}

/// A number, or a list with one for each channel.
std::vector<float> numbers(const Field& field, double fallback) {
  if (!field.is_list()) return {static_cast<float>(field.number(fallback))};
  std::vector<float> values;
  for (const Field& item : field.items()) values.push_back(static_cast<float>(item.number()));
  return values;
}

Operand operand(const std::vector<float>& values) {
  return values.size() == 1 ? Operand(values[0]) : Operand(tensor(values));
}

Function rescaling(const Layer& l) {
  return [scale = numbers(l["scale"], 1), offset = numbers(l["offset"], 0)](Call& c) {
    return Tensors{multiply_add(c.take(0), operand(scale), operand(offset))};
  };
}

/// Its statistics are options, or else weights that `adapt` has set. They run along the axes that it names.
Function normalization(const Layer& l) {
  const auto statistic = [&](std::string_view name) -> std::function<Tensor(const Call&)> {
    if (l[name].present()) return [given = Constant(l[name])](const Call& /*c*/) { return given.tensor(); };
    return [id = l.statistic(name)](const Call& c) { return c.weight(id); };
  };
  return [kept = l["axis"].is_null() ? Dims() : l["axis"].dims(-1), invert = l["invert"].flag(),
          mean = statistic("mean"), variance = statistic("variance")](Call& c) {
    Shape shape = Dims::filled(c[0].rank(), 1);
    for (const std::int64_t axis : kept)
      shape[resolve_axis(axis, c[0].shape(), "axis")] = c[0].shape(static_cast<int>(axis));
    const auto spread = [&](const Tensor& values) {
      return values.size() == 1 ? reshape(values, {}) : reshape(values, shape);
    };
    const Tensor deviation = maximum(sqrt(spread(variance(c))), 1e-7);
    return Tensors{invert ? multiply_add(c.take(0), deviation, spread(mean(c)))
                          : (c.take(0) - spread(mean(c))) / deviation};
  };
}

constexpr auto norm_layer_table = std::to_array<LayerClass>({
    {"BatchNormalization", batch_normalization},
    {"BatchNormalizationV1", batch_normalization},
    {"LayerNormalization", layer_normalization},
    {"Normalization", normalization},
    {"Rescaling", rescaling},
});

}  // namespace

std::span<const LayerClass> norm_layers() { return norm_layer_table; }

}  // namespace reel::io::tfjs
