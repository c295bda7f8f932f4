#include <reel/nn/sequential.hpp>

#include <string>

#include <reel/detail/message.hpp>
#include <reel/nn/activation.hpp>
#include <reel/nn/conv.hpp>
#include <reel/nn/linear.hpp>
#include <reel/nn/norm.hpp>
#include <reel/no_grad.hpp>

namespace reel::nn {
namespace {

// Types are compared exactly, since a class that is derived from a layer may compute something else.

template <Activation (*Make)()>
Activation fixed_activation(const ModuleBase& /*layer*/) {
  return Make();
}

/// What tells the activation of a layer of this type; null if it is none.
Activation (*activation_reader(const detail::TypeId& type))(const ModuleBase&) {
  if (type.is<Relu>()) return fixed_activation<Activation::relu>;
  if (type.is<Relu6>()) return fixed_activation<Activation::relu6>;
  if (type.is<Elu>()) return fixed_activation<Activation::elu>;
  if (type.is<Gelu>()) return fixed_activation<Activation::gelu>;
  if (type.is<Silu>()) return fixed_activation<Activation::silu>;
  if (type.is<Sigmoid>()) return fixed_activation<Activation::sigmoid>;
  if (type.is<Tanh>()) return fixed_activation<Activation::tanh>;
  if (!type.is<LeakyRelu>()) return nullptr;
  return [](const ModuleBase& layer) {
    return Activation::leaky_relu(static_cast<const LeakyRelu&>(layer).slope());
  };
}

template <class L>
Tensor call_activated(const ModuleBase& layer, const Tensor& x, Mode mode, const Activation& activation) {
  return static_cast<const L&>(layer).activated(x, mode, activation);
}

/// That function for whichever of `Layers` is `type`, or null.
template <class... Layers>
auto activated_call(const detail::TypeId& type) {
  decltype(&call_activated<Linear>) call = nullptr;
  ((call = type.is<Layers>() ? call_activated<Layers> : call), ...);
  return call;
}

}  // namespace

Sequential::Sequential(const Sequential& other) : Module(other) {
  for (const std::unique_ptr<Layer>& layer : other.layers_) {
    layers_.push_back(layer->copy());
    if (layers_.back() == nullptr)
      detail::fail("clone", "layer ", layers_.size() - 1, " has a member that cannot be copied");
    pair_last_layers();
  }
}

Tensor Sequential::forward(Tensor x, Mode mode) const {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    Layer& layer = *layers_[i];
    x = layer.paired_call == nullptr
            ? layer.call(std::move(x), mode)
            : layer.paired_call(*layer.module(), x, mode, layer.next_activation(*layers_[++i]->module()));
  }
  return x;
}

void Sequential::pair_last_layers() {
  if (size() < 2) return;
  Layer& first = *layers_[size() - 2];
  first.next_activation = activation_reader(layers_.back()->type());
  if (first.next_activation == nullptr) return;
  first.paired_call = activated_call<Linear, Conv1d, Conv2d, Conv3d, DepthwiseConv1d, DepthwiseConv2d,
                                     DepthwiseConv3d, BatchNorm, GroupNorm>(first.type());
}

void Sequential::members(Visitor& visit) {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    if (ModuleBase* module = layers_[i]->module()) visit(std::to_string(i), *module);
  }
}

std::string Sequential::summary(Tensor example) const {
  const NoGrad no_grad;
  std::vector<std::pair<std::string, Shape>> outputs;
  for (const std::unique_ptr<Layer>& layer : layers_) {
    example = layer->call(std::move(example), inference);
    outputs.emplace_back(std::to_string(outputs.size()), example.shape());
  }
  return summarize(outputs);
}

void Sequential::refuse_layer(std::size_t index) const {
  if (index >= size()) detail::fail("Sequential", "there is no layer ", index, " among its ", size());
  detail::fail("Sequential", "layer ", index, " is of another type than the one asked for");
}

}  // namespace reel::nn
