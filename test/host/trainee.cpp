#include "trainee.hpp"

#include <set>
#include <utility>

#include <reel/backend.hpp>
#include <reel/nn.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::test {
namespace {

constexpr std::int64_t classes = 4;

/// The outputs of a recurrent layer, without its state.
template <class Layer>
struct Outputs : nn::Module<Outputs<Layer>> {
  explicit Outputs(std::int64_t width) : layer(width, width) {}
  Tensor forward(const Tensor& x) const { return layer(x).y; }
  void members(nn::Visitor& visit) override { visit("layer", layer); }

  Layer layer;
};

}  // namespace

Trainee::Trainee(nn::Sequential layers, Tensor inputs, nn::UpdateRule rule, const nn::StepOptions& options)
    : model(std::move(layers)),
      x(std::move(inputs)),
      labels(random_uniform_int({x.shape(0)}, 0, classes)),
      optimizer(model.parameters(), std::move(rule), options) {}

float Trainee::step() {
  return optimizer.minimize([&] { return nn::cross_entropy(model(x, nn::training), labels); }).item<float>();
}

NamedTensors Trainee::state() const {
  NamedTensors all = model.state();
  for (const auto& [name, value] : optimizer.state()) all["optimizer/" + name] = value;
  return all;
}

nn::Sequential image_model(std::int64_t side, std::int64_t channels) {
  const nn::ConvOptions same{.padding = Padding::same()};
  return nn::Sequential(nn::Conv2d(3, channels, 3, same), nn::BatchNorm(channels), nn::Relu(),
                        nn::Conv2d(channels, channels, 3, same), nn::MaxPool2d(2), nn::Flatten(),
                        nn::Dropout(0.1), nn::Linear(side / 2 * (side / 2) * channels, classes));
}

nn::Sequential text_model(std::int64_t width) {
  return nn::Sequential(
      nn::Embedding(50, width), nn::TransformerBlock(width, 2, {.hidden = width, .dropout = 0}),
      Outputs<nn::Lstm>(width), Outputs<nn::Gru>(width), [](const Tensor& x) { return mean(x, 1); },
      nn::Linear(width, classes));
}

std::string bits_of(const Tensor& tensor) {
  std::string bytes(static_cast<std::size_t>(tensor.size()) * size_of(tensor.dtype()), '\0');
  storage::backend(tensor).download(storage::dense(tensor), bytes.data());
  return bytes;
}

std::string differences(const NamedTensors& a, const NamedTensors& b) {
  std::set<std::string> names;
  for (const NamedTensors* state : {&a, &b}) {
    for (const auto& entry : *state) names.insert(entry.first);
  }
  std::string list;
  for (const std::string& name : names) {
    if (!a.contains(name) || !b.contains(name) || bits_of(a.at(name)) != bits_of(b.at(name)))
      list += name + " ";
  }
  return list;
}

}  // namespace reel::test
