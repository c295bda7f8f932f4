// What each standard layer is in TensorFlow.js.

#include <reel/io/tfjs.hpp>
#include <reel/nn/activation.hpp>
#include <reel/nn/dropout.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/linear.hpp>
#include <reel/nn/norm.hpp>
#include <reel/no_grad.hpp>
#include <reel/ops/view.hpp>

#include "layer_list.hpp"

namespace reel::io::tfjs {
namespace {

void add_activation(LayerList& list, const char* name) { list.add("Activation", {{"activation", name}}); }
void add_scaling(LayerList& list, double factor) { list.add("Rescaling", {{"scale", factor}}); }

void add_along_last_axis(LayerList& list, const char* name, int axis) {
  if (axis != -1 && axis != list.before.size() - 1)
    reject("TensorFlow.js takes a ", name, " only along the last axis");
  add_activation(list, name);
}

void export_layer(LayerList& /*list*/, const nn::Identity& /*layer*/) {}
void export_layer(LayerList& list, const nn::Elu& /*layer*/) { add_activation(list, "elu"); }
void export_layer(LayerList& list, const nn::Gelu& /*layer*/) { add_activation(list, "gelu"); }
void export_layer(LayerList& list, const nn::Mish& /*layer*/) { add_activation(list, "mish"); }
void export_layer(LayerList& list, const nn::Relu& /*layer*/) { add_activation(list, "relu"); }
void export_layer(LayerList& list, const nn::Relu6& /*layer*/) { add_activation(list, "relu6"); }
void export_layer(LayerList& list, const nn::Selu& /*layer*/) { add_activation(list, "selu"); }
void export_layer(LayerList& list, const nn::Sigmoid& /*layer*/) { add_activation(list, "sigmoid"); }
void export_layer(LayerList& list, const nn::Silu& /*layer*/) { add_activation(list, "swish"); }
void export_layer(LayerList& list, const nn::Softplus& /*layer*/) { add_activation(list, "softplus"); }
void export_layer(LayerList& list, const nn::Tanh& /*layer*/) { add_activation(list, "tanh"); }
void export_layer(LayerList& list, const nn::LeakyRelu& layer) {
  list.add("LeakyReLU", {{"alpha", layer.slope()}});
}
void export_layer(LayerList& list, const nn::Softmax& layer) {
  add_along_last_axis(list, "softmax", layer.axis());
}
void export_layer(LayerList& list, const nn::LogSoftmax& layer) {
  add_along_last_axis(list, "log_softmax", layer.axis());
}

/// Its slope is 1/6, and that of TensorFlow.js is 1/5.
void export_layer(LayerList& list, const nn::HardSigmoid& /*layer*/) {
  add_scaling(list, 5. / 6);
  add_activation(list, "hard_sigmoid");
}

void export_layer(LayerList& list, const nn::LogSigmoid& /*layer*/) {
  add_scaling(list, -1);
  add_activation(list, "softplus");
  add_scaling(list, -1);
}

void export_layer(LayerList& list, const nn::Prelu& layer) {
  const int rank = list.before.size();
  const std::int64_t slopes = layer.weight.shape()[0];
  Dims shared;
  for (int axis = 1; axis < (slopes == 1 ? rank : rank - 1); ++axis) shared.push_back(axis);
  list.add("PReLU", {{"shared_axes", shared}},
           {{"alpha", reshape(layer.weight, Dims::filled(rank - 2, 1).concat(slopes))}});
}

void export_layer(LayerList& list, const nn::Flatten& /*layer*/) {
  if (list.before.size() == 2) return;
  if (list.any_size) reject("Flatten needs an input of one size, and any_size is set");
  list.add("Flatten");
}

void export_layer(LayerList& list, const nn::Linear& layer) {
  list.add("Dense", {{"units", layer.weight.shape()[0]}, {"use_bias", layer.bias.defined()}},
           {{"kernel", transpose(layer.weight)}, {"bias", layer.bias}});
}

void export_layer(LayerList& list, const nn::Embedding& layer) {
  const Shape& shape = layer.weight.shape();
  list.add("Embedding", {{"input_dim", shape[0]}, {"output_dim", shape[1]}}, {{"embeddings", layer.weight}});
}

void export_layer(LayerList& list, const nn::Dropout& layer) {
  Shape mask = Dims::filled(list.before.size(), 1);
  mask[0] = mask.back() = -1;
  list.add("Dropout", {{"rate", layer.rate()},
                       {"noise_shape", layer.options().whole_channels ? with_nulls(mask) : Json()}});
}

void export_layer(LayerList& list, const nn::BatchNorm& layer) {
  const nn::BatchNormOptions& options = layer.options();
  list.add("BatchNormalization",
           {{"epsilon", options.epsilon},
            {"momentum", 1 - options.momentum},
            {"scale", options.affine},
            {"center", options.affine}},
           {{"gamma", layer.weight},
            {"beta", layer.bias},
            {"moving_mean", layer.running_mean},
            {"moving_variance", layer.running_var}});
}

void export_layer(LayerList& list, const nn::LayerNorm& layer) {
  Dims axes;
  for (int axis = -layer.shape().size(); axis < 0; ++axis) axes.push_back(list.before.size() + axis);
  list.add("LayerNormalization",
           {{"axis", axes},
            {"epsilon", layer.epsilon()},
            {"scale", layer.weight.defined()},
            {"center", layer.bias.defined()}},
           {{"gamma", layer.weight}, {"beta", layer.bias}});
}

void export_layer(LayerList& list, const nn::GlobalAvgPool& /*layer*/) { add_global_pool(list, "Average"); }
void export_layer(LayerList& list, const nn::GlobalMaxPool& /*layer*/) { add_global_pool(list, "Max"); }
void export_layer(LayerList& list, const nn::Upsample& layer) {
  add_upsample(list, layer.factors(), layer.options());
}

template <int Rank>
void export_layer(LayerList& list, const nn::Conv<Rank>& layer) {
  add_conv(list, layer.weight, layer.bias, layer.options());
}

template <int Rank>
void export_layer(LayerList& list, const nn::DepthwiseConv<Rank>& layer) {
  add_conv(list, layer.weight, layer.bias, layer.options());
}

template <int Rank>
void export_layer(LayerList& list, const nn::SeparableConv<Rank>& layer) {
  export_layer(list, layer.depthwise);
  export_layer(list, layer.pointwise);
}

template <int Rank>
void export_layer(LayerList& list, const nn::ConvTranspose<Rank>& layer) {
  add_conv_transpose(list, layer.weight, layer.bias, layer.options());
}

template <int Rank>
void export_layer(LayerList& list, const nn::MaxPool<Rank>& layer) {
  add_max_pool(list, layer.size(), layer.options());
}

template <int Rank>
void export_layer(LayerList& list, const nn::AvgPool<Rank>& layer) {
  add_avg_pool(list, layer.size(), layer.options());
}

/// Takes the example through a model's layers, for their shapes.
class Exporter {
 public:
  Exporter(const Tensor& example, bool any_size) : list_(example, any_size), x_(example) {}

  const LayerList& list() const { return list_; }

  void add_all(const nn::Sequential& model) {
    for (std::size_t i = 0; i < model.size(); ++i)
      within("layer " + std::to_string(i), [&] { add_one(model, i); });
  }

 private:
  void add_one(const nn::Sequential& model, std::size_t i) {
    using namespace nn;  // NOLINT(google-build-using-namespace)
    if (model.holds<Sequential>(i)) return add_all(model.get<Sequential>(i));
    const bool known =
        add_any<BatchNorm, Dropout, Elu, Embedding, Flatten, Gelu, GlobalAvgPool, GlobalMaxPool, HardSigmoid,
                Identity, LayerNorm, LeakyRelu, Linear, LogSigmoid, LogSoftmax, Mish, Prelu, Relu, Relu6,
                Selu, Sigmoid, Silu, Softmax, Softplus, Tanh, Upsample>(model, i) ||
        add_ranked<1>(model, i) || add_ranked<2>(model, i) || add_ranked<3>(model, i);
    if (!known) reject("it is not one of the standard layers that TensorFlow.js has");
  }

  template <int Rank>
  bool add_ranked(const nn::Sequential& model, std::size_t i) {
    return add_any<nn::AvgPool<Rank>, nn::Conv<Rank>, nn::ConvTranspose<Rank>, nn::DepthwiseConv<Rank>,
                   nn::MaxPool<Rank>, nn::SeparableConv<Rank>>(model, i);
  }

  /// Whether layer `i` was one of the `Layers`.
  template <class... Layers>
  bool add_any(const nn::Sequential& model, std::size_t i) {
    const auto take = [&](const auto& layer) {
      list_.before = x_.shape();
      x_ = layer(x_);
      list_.after = x_.shape();
      export_layer(list_, layer);
      return true;
    };
    return ((model.holds<Layers>(i) && take(model.get<Layers>(i))) || ...);
  }

  LayerList list_;
  Tensor x_;
};

}  // namespace
}  // namespace reel::io::tfjs

namespace reel::io {

void save_tfjs(const std::filesystem::path& path, const nn::Sequential& model, const Tensor& example,
               const TfjsExportOptions& options) {
  const NoGrad no_grad;
  within("save_tfjs", [&] {
    tfjs::Exporter exporter(example, options.any_size);
    exporter.add_all(model);
    exporter.list().write(path);
  });
}

}  // namespace reel::io
