// Dense layers, embeddings, masks, reshaping and noise.

#include <array>
#include <cmath>

#include <reel/ops/cast.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/view.hpp>

#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

Function unchanged(const Layer& /*l*/) {
  return [](Call& c) { return std::move(c.inputs); };
}

Function dense(const Layer& l) {
  const int units = l.count("units");
  return [f = l.activation(), kernel = l.weight("kernel", Shape(-1, units)),
          bias = l.weight_if("use_bias", "bias", units)](Call& c) {
    return Tensors{f.finish(matmul(c[0], c.weight(kernel), {.bias = c.weight(bias), .activation = f.fused}))};
  };
}

Function embedding(const Layer& l) {
  return [table = l.weight("embeddings", Shape(l.count("input_dim"), l.count("output_dim"))),
          mask_zero = l["mask_zero"].flag()](Call& c) {
    const Tensor tokens = cast(c[0], DType::int32);
    c.masks = {mask_zero ? not_equal(tokens, 0) : Tensor()};
    return Tensors{gather(c.weight(table), tokens)};
  };
}

Function masking(const Layer& l) {
  return [value = l["mask_value"].number(0)](Call& c) {
    c.masks = {any(not_equal(c[0], value), -1)};
    return Tensors{where(expand_dims(c.masks[0], -1), c[0], 0)};
  };
}

Function category_encoding(const Layer& l) {
  const std::string mode = l["output_mode"].text("multi_hot");
  const bool binary =
      choose<bool>("output_mode", mode, {{"count", false}, {"multi_hot", true}, {"one_hot", true}});
  return [binary, each = same_word(mode, "one_hot"), size = l.count("num_tokens")](Call& c) {
    Tensor tokens = cast(c[0], DType::int32);
    if (each && tokens.shape(-1) != 1) tokens = expand_dims(tokens, -1);
    return Tensors{cast(bincount(tokens, size, {.binary = binary}), DType::float32)};
  };
}

/// The channels come last in the result, so that the next layer's weights suit both formats.
Function flattening(const Layer& l) {
  return [first = l.channels_first()](Call& c) {
    if (c[0].rank() < 2) return Tensors{reshape(c[0], {-1, 1})};
    return Tensors{flatten(first ? moveaxis(c[0], 1, -1) : c[0], 1)};
  };
}

Function reshaping(const Layer& l) {
  return [shape = l["target_shape"].dims()](Call& c) {
    return Tensors{reshape(c[0], Shape(c[0].shape(0)).concat(shape))};
  };
}

Function permute(const Layer& l) {
  return [order = Dims(0).concat(l["dims"].dims())](Call& c) { return Tensors{transpose(c[0], order)}; };
}

Function repeat_vector(const Layer& l) {
  return [count = l.count("n")](Call& c) {
    return Tensors{broadcast_to(expand_dims(c[0], 1), {c[0].shape(0), count, c[0].shape(1)})};
  };
}

/// A layer that is `f` in training, and else does nothing.
template <class F>
Function noise(F f) {
  return [f](Call& c) { return Tensors{c.mode == nn::training ? f(c[0]) : c.take(0)}; };
}

double rate_of(const Layer& l) {
  const double rate = l["rate"].number();
  if (!(rate >= 0 && rate <= 1)) reject("rate is ", rate, "; expected 0 to 1");
  return rate;
}

/// In `shape`, -1 is the size that `x` has. An empty one is all of `x`.
Function drop(const Layer& l, const Shape& shape) {
  return noise([shape, rate = rate_of(l)](const Tensor& x) {
    Shape mask = shape.empty() ? x.shape() : shape;
    for (int axis = 0; axis < mask.size(); ++axis) mask[axis] = mask[axis] < 0 ? x.shape(axis) : mask[axis];
    return dropout(x, rate, {mask});
  });
}

Function plain_dropout(const Layer& l) { return drop(l, l["noise_shape"].dims({})); }

template <int rank>
Function spatial_dropout(const Layer& l) {
  Shape shape = Dims::filled(rank + 2, 1);
  shape[0] = shape[l.channels_first() ? 1 : rank + 1] = -1;
  return drop(l, shape);
}

Function gaussian_noise(const Layer& l) {
  return noise(
      [stddev = l["stddev"].number()](const Tensor& x) { return x + random_normal(x.shape(), 0, stddev); });
}

Function gaussian_dropout(const Layer& l) {
  const double rate = rate_of(l);
  return noise([stddev = std::sqrt(rate / (1 - rate))](const Tensor& x) {
    return x * random_normal(x.shape(), 1, stddev);
  });
}

/// Drops to the least value of `selu`, and then restores the mean and the variance.
Function alpha_dropout(const Layer& l) {
  constexpr double least = -1.7580993408473766;
  const double rate = rate_of(l);
  const double scale = 1 / std::sqrt((1 - rate) * (1 + rate * least * least));
  return noise([=](const Tensor& x) {
    return multiply_add(where(random_uniform(x.shape()) >= rate, x, least), scale, -scale * least * rate);
  });
}

/// Its options are all about training, where it is refused.
Function augmentation(const Layer& l) {
  for (const Field& option : l.config().members()) l[option.name()];
  return [](Call& c) {
    if (c.mode == nn::training) reject("Reel runs this layer only in inference, where it does nothing");
    return Tensors{cast(c.take(0), DType::float32)};
  };
}

constexpr auto core_layer_table = std::to_array<LayerClass>({
    {"ActivityRegularization", unchanged},
    {"AlphaDropout", alpha_dropout},
    {"CategoryEncoding", category_encoding},
    {"Dense", dense},
    {"Dropout", plain_dropout},
    {"Embedding", embedding},
    {"Flatten", flattening},
    {"GaussianDropout", gaussian_dropout},
    {"GaussianNoise", gaussian_noise},
    {"Identity", unchanged},
    {"InputLayer", unchanged},
    {"Masking", masking},
    {"Permute", permute},
    {"RandomBrightness", augmentation},
    {"RandomContrast", augmentation},
    {"RandomFlip", augmentation},
    {"RandomRotation", augmentation},
    {"RandomTranslation", augmentation},
    {"RandomZoom", augmentation},
    {"RepeatVector", repeat_vector},
    {"Reshape", reshaping},
    {"SpatialDropout1D", spatial_dropout<1>},
    {"SpatialDropout2D", spatial_dropout<2>},
    {"SpatialDropout3D", spatial_dropout<3>},
});

}  // namespace

std::span<const LayerClass> core_layers() { return core_layer_table; }

}  // namespace reel::io::tfjs
