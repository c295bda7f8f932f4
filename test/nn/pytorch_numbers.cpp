#include <string>

#include <reel/io/tensor_file.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/source_folder.hpp"

namespace reel::test {
namespace {

/// The tensors whose names start with `prefix`, without it.
NamedTensors under(const NamedTensors& tensors, const std::string& prefix) {
  NamedTensors found;
  for (const auto& [name, value] : tensors) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = value;
  }
  return found;
}

Tensor output_of(const Tensor& y) { return y; }
Tensor output_of(const nn::RecurrentResult& result) { return result.y; }

/// See pytorch_numbers.py.
template <class Layer>
void compare(const NamedTensors& file, const std::string& name, Layer layer) {
  INFO(name);
  const NamedTensors torch = under(file, name + "/");
  layer.load_state(under(torch, "before/"));
  const auto forward = [&] { return output_of(layer(torch.at("x"), nn::training)); };
  nn::Adam adam(layer.parameters(), {.learning_rate = 0.01});
  {
    GradientTape tape;
    const Tensor y = forward();
    const std::vector<Tensor> gradients =
        tape.gradients(nn::mean_squared_error(y, torch.at("target")), adam.variables());
    CHECK_FINE(difference(y, torch.at("y")));
    for (std::size_t i = 0; i < gradients.size(); ++i)
      CHECK_FINE(difference(gradients[i], torch.at("gradient/" + std::to_string(i))));
    adam.apply(gradients);
  }
  while (adam.steps() < 20)
    adam.minimize([&] { return nn::mean_squared_error(forward(), torch.at("target")); });
  for (const auto& [key, value] : layer.state())
    CHECK_FINE(difference(value, torch.at("after/" + key), {1e-4, 1e-5}));
}

void compare_all(const Device& device) {
  const DeviceScope scope(device);
  const NamedTensors file = io::load(source_folder() / "test/nn/pytorch_numbers.safetensors");
  const nn::RecurrentOptions deep{.layers = 2, .bidirectional = true};
  compare(file, "linear", nn::Linear(3, 2));
  compare(file, "conv1d", nn::Conv1d(2, 3, 2, {.dilations = 2}));
  compare(file, "conv2d", nn::Conv2d(4, 2, {3, 2}, {.strides = 2, .padding = 1, .groups = 2}));
  compare(file, "conv3d", nn::Conv3d(1, 2, 2, {.bias = false}));
  compare(file, "batch_norm", nn::BatchNorm(3));
  compare(file, "layer_norm", nn::LayerNorm({2, 3}));
  compare(file, "embedding", nn::Embedding(5, 2));
  compare(file, "rnn", nn::Rnn(3, 2, {.bias = false}));
  compare(file, "lstm", nn::Lstm(3, 2, deep));
  compare(file, "gru", nn::Gru(3, 2, deep));
}

TEST_CASE("layers and Adam give PyTorch's numbers", "[nn]") { compare_all(cpu()); }

TEST_CASE("layers and Adam give PyTorch's numbers on Vulkan", "[vulkan][pytorch]") {
  const std::vector<Device> devices = vulkan_test_devices();
  if (devices.empty()) return;
  devices[0].set_strict(true);
  compare_all(devices[0]);
}

TEST_CASE("a recurrent layer's state carries a sequence on", "[nn]") {
  const nn::Lstm lstm(3, 4, {.layers = 2});
  const Tensor x = random_normal({2, 5, 3});
  const std::vector<Tensor> parts = split(x, {2, 3}, 1);
  const nn::RecurrentResult first = lstm(parts[0]);
  CHECK_FINE(difference(concat({first.y, lstm(parts[1], first.state).y}, 1), lstm(x).y));
  CHECK_REFUSED(InvalidArgument, "Lstm: the state's h has shape [1, 2, 4]; expected [2, 2, 4]",
                lstm.forward(x, {zeros({1, 2, 4})}));
}

TEST_CASE("attention over many blocks of queries agrees on Vulkan", "[vulkan][pytorch]") {
  const std::vector<Device> devices = vulkan_test_devices();
  if (devices.empty()) return;
  const auto f =
      value_and_grad([](const Tensor& x) { return attention(x, x * 0.5, sin(x), {.causal = true}); });
  const Tensor x = random_normal({2100, 2});
  const auto got = f(x.to(devices[0]));
  const auto expected = f(x);
  CHECK_FINE(difference(got.value, expected.value, {1e-4, 1e-5}));
  CHECK_FINE(difference(got.gradient, expected.gradient, {1e-4, 1e-5}));
}

}  // namespace
}  // namespace reel::test
