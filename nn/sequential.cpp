#include <reel/nn/sequential.hpp>

#include <string>

#include <reel/detail/message.hpp>
#include <reel/no_grad.hpp>

namespace reel::nn {

Sequential::Sequential(const Sequential& other) : Module(other) {
  for (const std::unique_ptr<Layer>& layer : other.layers_) {
    layers_.push_back(layer->copy());
    if (layers_.back() == nullptr)
      detail::fail("clone", "layer ", layers_.size() - 1, " has a member that cannot be copied");
  }
}

Tensor Sequential::forward(Tensor x, Mode mode) const {
  for (const std::unique_ptr<Layer>& layer : layers_) x = layer->call(std::move(x), mode);
  return x;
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
