// Activations, as options and as layers.

#include <array>

#include <reel/nn/activation.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/softmax.hpp>

#include "layer.hpp"

namespace reel::io::tfjs {
namespace {

Tensor hard_sigmoid(Tensor x) { return clip(multiply_add(std::move(x), 0.2, 0.5), 0, 1); }

Tensor softsign(Tensor x) {
  Tensor divisor = abs(x) + 1;
  return std::move(x) / std::move(divisor);
}

template <class Module>
Tensor as_layer(Tensor x) {  // NOLINT(performance-unnecessary-value-param): as the others.
  return Module::forward(x);
}

template <Tensor (*op)(const Tensor&, int)>
Tensor along_last_axis(Tensor x) {  // NOLINT(performance-unnecessary-value-param): as the others.
  return op(x, -1);
}

Function named(const Layer& l) {
  return [f = l.activation()](Call& c) { return Tensors{f(c.take(0))}; };
}

Function rectifier(const Layer& l) {
  const bool bounded = l["max_value"].present();
  const double limit = l["max_value"].number(0);
  const double slope = l["negative_slope"].number(0);
  const double threshold = l["threshold"].number(0);
  if (slope == 0 && threshold == 0 && (!bounded || limit == 6))
    return [op = bounded ? relu6 : relu](Call& c) { return Tensors{op(c.take(0))}; };
  return [=](Call& c) {
    Tensor y = where(c[0] > threshold, c[0], (c[0] - threshold) * slope);
    return Tensors{bounded ? minimum(std::move(y), limit) : y};
  };
}

Function leaky(const Layer& l) {
  return [slope = l["alpha"].otherwise(l["negative_slope"]).number(0.3)](Call& c) {
    return Tensors{leaky_relu(c.take(0), slope)};
  };
}

Function parametric(const Layer& l) {
  return [alpha = l.weight("alpha")](Call& c) { return Tensors{prelu(c.take(0), c.weight(alpha))}; };
}

Function exponential(const Layer& l) {
  return [alpha = l["alpha"].number(1)](Call& c) {
    return Tensors{alpha == 1 ? elu(c.take(0)) : prelu(elu(c.take(0)), alpha)};
  };
}

Function thresholded(const Layer& l) {
  return [theta = l["theta"].number(1)](Call& c) { return Tensors{where(c[0] > theta, c[0], 0)}; };
}

Function normalized(const Layer& l) {
  return [axes = l["axis"].dims(-1), heeds_mask = l.from_keras3()](Call& c) {
    if (heeds_mask && c.mask(0).defined()) reject("a mask is not supported here");
    if (axes.size() == 1) return Tensors{softmax(c[0], static_cast<int>(axes[0]))};
    return Tensors{exp(c[0] - logsumexp(c[0], axes, {.keep_dims = true}))};
  };
}

constexpr auto activation_layer_table = std::to_array<LayerClass>({
    {"Activation", named},
    {"ELU", exponential},
    {"LeakyReLU", leaky},
    {"PReLU", parametric},
    {"ReLU", rectifier},
    {"Softmax", normalized},
    {"ThresholdedReLU", thresholded},
});

}  // namespace

std::span<const LayerClass> activation_layers() { return activation_layer_table; }

Nonlinearity find_activation(std::string_view name, Importer::Author author) {
  const std::initializer_list<std::pair<std::string_view, Nonlinearity>> known{
      {"linear", {}},
      {"elu", {Activation::elu()}},
      {"gelu", {Activation::gelu()}},
      {"leaky_relu", {Activation::leaky_relu()}},
      {"relu", {Activation::relu()}},
      {"relu6", {Activation::relu6()}},
      {"selu", {Activation::selu()}},
      {"sigmoid", {Activation::sigmoid()}},
      {"silu", {Activation::silu()}},
      {"swish", {Activation::silu()}},
      {"tanh", {Activation::tanh()}},
      {"exponential", {.rest = exp}},
      {"gelu_new", {.rest = as_layer<nn::GeluTanh>}},
      {"hard_sigmoid",
       {.rest = author == Importer::Author::keras3 ? nn::HardSigmoid::forward : hard_sigmoid}},
      {"hard_silu", {.rest = as_layer<nn::HardSwish>}},
      {"hard_swish", {.rest = as_layer<nn::HardSwish>}},
      {"log_softmax", {.rest = along_last_axis<log_softmax>}},
      {"mish", {.rest = as_layer<nn::Mish>}},
      {"softmax", {.rest = along_last_axis<softmax>}},
      {"softplus", {.rest = softplus}},
      {"softsign", {.rest = softsign}},
  };
  for (const auto& [word, activation] : known) {
    if (same_word(word, name)) return activation;
  }
  throw Unsupported{"the activation " + std::string(name)};
}

}  // namespace reel::io::tfjs
