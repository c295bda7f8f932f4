// Layers that do in one kernel what could be done in several, and the causal convolution.

#include <string>
#include <utility>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

/// Compares `Sequential(layer, activation)` with the two in turn, forward and backward. Gives its kernels.
template <class Layer, class Function>
std::string check_pair(Layer layer, Function activation, const Shape& shape) {
  for (const Variable& parameter : layer.parameters())
    parameter.assign(random_normal(parameter.shape(), 0, 0.5));
  const nn::Sequential pair = nn::Sequential().add(layer.clone()).add(activation.clone()).clone();
  const Tensor x = random_normal(shape, 1, 2);
  std::string kernels;
  const auto outcomes = [&](const nn::ModuleBase& module, const auto& f) {
    GradientTape tape;
    tape.watch(x);
    Tensor y;
    kernels = kernels_of([&] { y = f(); });
    std::vector<Source> sources{x};
    for (const Variable& parameter : module.parameters()) sources.emplace_back(parameter);
    std::vector<Tensor> all = tape.gradients(y, sources, {.dy = reshape(sin(arange(y.size())), y.shape())});
    all.push_back(y);
    for (const auto& [name, value] : module.state()) all.push_back(value);
    return all;
  };
  const std::vector<Tensor> expected = outcomes(layer, [&] { return activation(layer(x, nn::training)); });
  const std::vector<Tensor> got = outcomes(pair, [&] { return pair(x, nn::training); });
  for (std::size_t i = 0; i < got.size(); ++i) CHECK_FINE(difference(got[i], expected[i], {1e-4, 1e-5}));
  return kernels;
}

TEST_CASE("a Sequential pairs a layer with the activation after it", "[layers]") {
  CHECK(check_pair(nn::Linear(5, 7), nn::Relu(), {3, 5}) == "activated_matmul");
  CHECK(check_pair(nn::Linear(5, 7), nn::Gelu(), {3, 5}) == "matmul gelu");
  CHECK(check_pair(nn::Conv2d(3, 4, 3), nn::LeakyRelu(0.1), {2, 5, 5, 3}) == "activated_conv");
  CHECK(check_pair(nn::DepthwiseConv1d(6, 3), nn::Tanh(), {2, 9, 6}) == "activated_conv");
  for (const Device& device : cpu_devices()) {
    const DeviceScope scope(device);
    CHECK(check_pair(nn::BatchNorm(19), nn::Relu6(), {3, 200, 19}) == "channel_norm running_statistics add");
    CHECK(check_pair(nn::BatchNorm(300), nn::LeakyRelu(-0.5), {150, 300}) ==
          "channel_norm running_statistics add");
    CHECK(check_pair(nn::GroupNorm(3, 21), nn::Silu(), {2, 17, 17, 21}) == "channel_norm");
    CHECK(check_pair(nn::GroupNorm(2, 4, {.affine = false}), nn::Tanh(), {3, 5, 4}) == "channel_norm tanh");
  }

  struct Doubled : nn::Linear {
    using Linear::Linear;
    Tensor operator()(const Tensor& x) const { return forward(x) * 2; }
  };
  nn::Sequential derived(Doubled(2, 3), nn::Relu());
  CHECK(kernels_of([&] { derived(ones({1, 2})); }).ends_with("relu"));
}

TEST_CASE("paired layers are right on Vulkan", "[layers][vulkan]") {
  const Device device = vulkan_test_devices().front();
  const DeviceScope scope(device);
  const std::int64_t fallbacks = device.stats().fallbacks;
  CHECK(check_pair(nn::BatchNorm(6), nn::Relu(), {3, 20, 6}) ==
        "batch_norm_training relu running_statistics add");
  check_pair(nn::GroupNorm(3, 6), nn::Silu(), {2, 5, 6});
  CHECK(device.stats().fallbacks == fallbacks);
}

TEST_CASE("a group norm agrees with its definition, and has gradients to any order", "[layers]") {
  const nn::GroupNorm norm(3, 12);
  const Tensor x = random_normal({2, 300, 12}, 1000, 1) + arange(12);
  const Tensor groups = reshape(cast(x, DType::float64), {2, 300, 3, 4});
  const Moments statistics = moments(groups, {1, 3}, {true});
  CHECK_FINE(
      difference(norm(x), reshape((groups - statistics.mean) / sqrt(statistics.variance + 1e-5), x.shape())));

  const nn::Sequential grouped(nn::GroupNorm(2, 4, {.affine = false}), nn::Silu());
  const Tensor small = random_normal({2, 3, 4}, 0, 1, {DType::float64});
  const auto f = [&](const Tensor& t) { return grouped(t) * small; };
  CHECK_NOTHROW(check_gradients(f, small));
  CHECK_NOTHROW(check_gradients(grad(f), small));
}

TEST_CASE("masked attention takes memory in proportion to its length", "[layers]") {
  const auto peak = [](std::int64_t tokens) {
    const DeviceScope scope(make_cpu_device({.threads = 1}));
    const nn::MultiHeadAttention attend(8, 1, {.dropout = 0.1});
    const Tensor seen = broadcast_to(arange(tokens) > 3, {1, tokens, tokens});
    grad([&](const Tensor& x) { return attend(x, seen, nn::training); })(random_normal({1, tokens, 8}));
    return default_device().memory().peak_bytes;
  };
  CHECK(peak(1000) <= 10 * peak(100));
}

TEST_CASE("a causal convolution gives the same in blocks of any length", "[layers]") {
  const nn::CausalConv1d causal(4, 6, 3, {.dilation = 5, .groups = 2});
  nn::Conv1d padded(4, 6, 3, {.padding = Padding::asymmetric(10, 0), .dilations = 5, .groups = 2});
  padded.load_state(causal.state());
  const Tensor x = random_normal({2, 40, 4});
  CHECK_FINE(difference(causal(x), padded(x)));

  const auto step = compile([&](const Tensor& block, const Tensor& history) {
    const auto [y, next] = causal(block, history);
    return std::pair(y, next);
  });
  const auto in_blocks = [&](const Tensor& signal) {
    std::vector<Tensor> outputs;
    Tensor history;
    for (const Tensor& block : split(signal, {1, 1, 1, 23, 7, 7}, 1))
      std::tie(outputs.emplace_back(), history) = step(block, history);
    return concat(outputs, 1);
  };
  CHECK_FINE(difference(in_blocks(x), padded(x)));
  CHECK_FINE(difference(grad(in_blocks)(x), grad([&](const Tensor& t) { return padded(t); })(x)));
  CHECK(nn::CausalConv1d(4, 2, 1)(x, Tensor()).history.shape() == Shape{2, 0, 4});
  CHECK_REFUSED(InvalidArgument, "CausalConv1d: the history has shape [2, 40, 4]; expected [2, 10, 4]",
                causal(x, x));
  CHECK_REFUSED(InvalidArgument, "expected [batch, time, 4]", causal(ones({3, 4})));
}

}  // namespace
}  // namespace reel::test
