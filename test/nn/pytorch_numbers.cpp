#include <functional>
#include <string>
#include <vector>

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

Tensor flat(std::vector<Tensor> tensors) {
  for (Tensor& x : tensors) x = cast(flatten(x), DType::float32);
  return concat(tensors);
}

/// One record of pytorch_numbers.py.
class Numbers {
 public:
  explicit Numbers(NamedTensors tensors) : tensors_(std::move(tensors)) {}
  /// Undefined if there is no such tensor.
  Tensor operator[](const std::string& name) const {
    return tensors_.contains(name) ? tensors_.at(name) : Tensor();
  }
  NamedTensors state() const { return under(tensors_, "before/"); }

 private:
  NamedTensors tensors_;
};

/// Compares layers and losses, on the default device, with the records of pytorch_numbers.py.
class LayerComparison {
 public:
  template <class Layer>
  void layer(const std::string& name, Layer layer) const {
    compare(name, layer,
            [&](const Numbers& /*torch*/, const Tensor& x, nn::Mode mode) { return layer(x, mode); });
  }

  /// The state of every step, and the last one.
  template <class Layer>
  void recurrent(const std::string& name, Layer layer) const {
    compare(name, layer, [&](const Numbers& torch, const Tensor& x, nn::Mode mode) {
      const auto [y, state] = layer(x, nn::RecurrentState{torch["h"], torch["c"]}, mode);
      return state.c.defined() ? flat({y, state.h, state.c}) : flat({y, state.h});
    });
  }

  template <class Layer>
  void masked(const std::string& name, Layer layer) const {
    compare(name, layer, [&](const Numbers& torch, const Tensor& x, nn::Mode mode) {
      return layer(x, torch["mask"], mode);
    });
  }

  void cross(const std::string& name, nn::MultiHeadAttention layer) const {
    compare(name, layer, [&](const Numbers& torch, const Tensor& x, nn::Mode mode) {
      return layer(x, torch["key"], torch["value"], torch["mask"], mode);
    });
  }

  void function(const std::string& name,
                const std::function<Tensor(const Numbers&, const Tensor&)>& f) const {
    nn::Identity stateless;
    compare(name, stateless,
            [&](const Numbers& torch, const Tensor& x, nn::Mode /*mode*/) { return f(torch, x); });
  }

  template <class Options>
  void loss(const std::string& name, Tensor (*f)(const Tensor&, const Tensor&, const Options&),
            const Options& options = {}) const {
    function(name, [&](const Numbers& torch, const Tensor& x) { return f(x, torch["t"], options); });
  }

  /// Compares the root mean square and the greatest magnitude of each of `drawn`.
  void spreads(const std::string& name, const std::vector<Variable>& drawn) const {
    const std::vector<float> expected = file_.at(name).to_vector<float>();
    REQUIRE(expected.size() == 2 * drawn.size());
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      INFO(name << " " << i);
      CHECK(sqrt(mean(square(drawn[i]))).item<float>() == Approx(expected[2 * i]).epsilon(0.1));
      // That of a normal distribution is twice that of an even one.
      CHECK(max(abs(drawn[i])).item<float>() == Approx(expected[2 * i + 1]).epsilon(0.25));
    }
  }

 private:
  using Call = std::function<Tensor(const Numbers&, const Tensor&, nn::Mode)>;

  void compare(const std::string& name, nn::ModuleBase& layer, const Call& call) const {
    INFO(name);
    const Numbers torch(under(file_, name + "/"));
    layer.load_state(torch.state());
    const std::vector<Variable> parameters = layer.parameters();
    const Tensor x = torch["x"];
    {
      GradientTape tape;
      std::vector<Source> sources;
      if (x.dtype() == DType::float32) tape.watch(sources.emplace_back(x));
      sources.insert(sources.end(), parameters.begin(), parameters.end());
      const Tensor y = call(torch, x, nn::training);
      // Row by row, so that a large one does not widen the tolerance of the others.
      const auto rows = [](const Tensor& t) { return t.rank() > 1 ? unstack(t) : std::vector{t}; };
      REQUIRE(y.shape() == torch["y"].shape());
      const std::vector<Tensor> expected = rows(torch["y"]);
      for (std::size_t i = 0; i < expected.size(); ++i) CHECK_FINE(difference(rows(y)[i], expected[i]));
      CHECK_FINE(difference(flat(tape.gradients(y, sources, {torch["dy"]})), torch["gradients"]));
    }
    if (parameters.empty()) return;
    nn::Adam adam(parameters, {.learning_rate = 0.01, .epsilon = 1e-2});
    while (adam.steps() < 20)
      adam.minimize([&] { return nn::mean_squared_error(call(torch, x, nn::training), torch["dy"]); });
    std::vector<Tensor> after;
    for (const auto& [key, value] : layer.state()) after.push_back(value);
    CHECK_FINE(difference(flat(after), torch["after"], {1e-4, 1e-5}));
    CHECK_FINE(difference(call(torch, x, nn::inference), torch["inference"], {1e-4, 1e-5}));
  }

  NamedTensors file_ = io::load(source_folder() / "test/nn/pytorch_numbers.safetensors");
};

void compare_spatial_layers(const LayerComparison& compare) {
  compare.layer("conv1d", nn::Conv1d(2, 3, 2, {.dilations = 2}));
  compare.layer("conv2d", nn::Conv2d(4, 2, {3, 2}, {.strides = 2, .padding = 1, .groups = 2}));
  compare.layer("conv3d", nn::Conv3d(1, 2, 2, {.bias = false}));
  compare.layer("transposed1d",
                nn::ConvTranspose1d(2, 3, 3, {.strides = 3, .dilations = 2, .output_padding = 2}));
  const Padding rows = Padding::symmetric({1, 0});
  compare.layer("transposed2d",
                nn::ConvTranspose2d(4, 2, {3, 2},
                                    {.strides = 2, .padding = rows, .groups = 2, .output_padding = {1, 0}}));
  compare.layer("transposed3d", nn::ConvTranspose3d(2, 1, 2, {.bias = false}));
  compare.layer("depthwise", nn::DepthwiseConv2d(2, {2, 3}, {.padding = Padding::same(), .multiplier = 2}));
  compare.layer("separable", nn::SeparableConv1d(2, 3, 3, {.strides = 2, .multiplier = 2}));

  compare.layer("max_pool1d", nn::MaxPool1d(2, {.strides = 1, .dilations = 2}));
  compare.layer("max_pool2d", nn::MaxPool2d(3, {.strides = 2, .padding = 1, .rounding = Rounding::ceil}));
  compare.layer("max_pool3d", nn::MaxPool3d(2));
  compare.layer("avg_pool1d", nn::AvgPool1d(3, {.strides = 2, .padding = 1, .count_padding = false}));
  compare.layer("avg_pool2d", nn::AvgPool2d(3, {.strides = 2, .padding = rows, .rounding = Rounding::ceil}));
  compare.layer("avg_pool3d", nn::AvgPool3d(2));
  compare.layer("global_max_pool", nn::GlobalMaxPool());
  compare.layer("global_avg_pool", nn::GlobalAvgPool());
  compare.layer("nearest", nn::Upsample({2, 3}));
  compare.layer("bilinear", nn::Upsample(2, {Interpolation::linear}));
  compare.layer("linear_aligned", nn::Upsample(3, {Interpolation::linear, true}));
  compare.layer("trilinear", nn::Upsample({2, 1, 3}, {Interpolation::linear}));
}

void compare_sequence_layers(const LayerComparison& compare) {
  const nn::RecurrentOptions deep{.layers = 2, .bidirectional = true};
  compare.recurrent("rnn", nn::Rnn(3, 2, {.bias = false}));
  compare.recurrent("relu_rnn", nn::ReluRnn(3, 4));
  compare.recurrent("lstm", nn::Lstm(3, 2, deep));
  compare.recurrent("gru", nn::Gru(3, 2, deep));

  compare.layer("attention", nn::MultiHeadAttention(4, 2));
  compare.layer("causal", nn::MultiHeadAttention(4, 2, {.causal = true, .bias = false}));
  compare.masked("padded", nn::MultiHeadAttention(4, 2, {.causal = true}));
  compare.cross("cross", nn::MultiHeadAttention(4, 2));
  compare.cross("biased", nn::MultiHeadAttention(4, 2, {.key_width = 3, .value_width = 1}));
  compare.masked("encoder", nn::TransformerBlock(4, 2, {.hidden = 6, .dropout = 0}));
  const nn::TransformerBlockOptions gpt{.hidden = 6,
                                        .dropout = 0,
                                        .activation = Activation::gelu(),
                                        .norm_first = true,
                                        .causal = true,
                                        .bias = false};
  compare.layer("decoder", nn::TransformerBlock(4, 2, gpt));
}

void compare_other_layers(const LayerComparison& compare) {
  compare.layer("linear", nn::Linear(3, 2));
  compare.layer("embedding", nn::Embedding(5, 2, {.padding_index = 1}));
  compare.layer("batch_norm", nn::BatchNorm(3));
  compare.layer("group_norm", nn::GroupNorm(2, 6));
  compare.layer("layer_norm", nn::LayerNorm({2, 3}));
  compare.layer("rms_norm", nn::RmsNorm(4));
  compare.layer("prelu", nn::Prelu(3));
  compare.layer("shared_prelu", nn::Prelu());
  compare.function("activations", [](const Numbers& /*torch*/, const Tensor& all) {
    const std::vector<Tensor> x = unstack(all);
    return stack({nn::Relu()(x[0]), nn::Relu6()(x[1]), nn::Elu()(x[2]), nn::Selu()(x[3]), nn::Gelu()(x[4]),
                  nn::GeluTanh()(x[5]), nn::Silu()(x[6]), nn::Sigmoid()(x[7]), nn::LogSigmoid()(x[8]),
                  nn::Softplus()(x[9]), nn::Tanh()(x[10]), nn::HardSigmoid()(x[11]), nn::HardSwish()(x[12]),
                  nn::Mish()(x[13]), nn::LeakyRelu()(x[14]), nn::Softmax(0)(x[15]), nn::LogSoftmax()(x[16]),
                  nn::Identity()(x[17])});
  });
}

void compare_losses(const LayerComparison& compare) {
  using enum nn::Reduction;
  compare.loss("squared", nn::mean_squared_error);
  compare.loss("absolute", nn::mean_absolute_error, {sum});
  compare.loss("huber", nn::huber_loss, {.reduction = none, .delta = 0.7});
  compare.loss("hinge", nn::hinge_loss);
  compare.loss("cosine", nn::cosine_distance);
  compare.loss("log", nn::log_loss, {.epsilon = 0});
  compare.loss("sigmoid", nn::sigmoid_cross_entropy, {none});
  compare.loss("softmax", nn::softmax_cross_entropy, {.reduction = none, .label_smoothing = 0.1});
  compare.loss("labels", nn::cross_entropy, {none});
  compare.loss("ignored", nn::cross_entropy, {.label_smoothing = 0.1, .ignore_index = -100});
  compare.function("classes", [](const Numbers& torch, const Tensor& x) {
    return nn::cross_entropy(
        x, torch["t"], {.label_smoothing = 0.1, .ignore_index = -100, .class_weights = torch["weight"]});
  });
}

/// See tfjs_numbers.cjs.
void compare_losses_with_tfjs() {
  const NamedTensors tfjs = io::load(source_folder() / "test/nn/tfjs_numbers.safetensors");
  const auto losses = [&t = tfjs.at("t"), &weights = tfjs.at("weights")](const Tensor& p) {
    constexpr nn::Reduction by = nn::Reduction::sum_by_nonzero_weights;
    return stack({nn::weighted_loss(p, {by, weights}), nn::mean_absolute_error(p, t, {by, weights}),
                  nn::mean_squared_error(p, t, {by, weights}), nn::huber_loss(p, t, {by, weights, 0.5}),
                  nn::hinge_loss(p * 2, t, {by, weights}), nn::log_loss(p, t, {by, weights, 0.01}),
                  nn::cosine_distance(p, t, {by, weights, 1, false}),
                  nn::sigmoid_cross_entropy(p, t, {by, weights, 0.2}),
                  nn::softmax_cross_entropy(p, t, {by, weights, 0.2})});
  };
  CHECK_FINE(difference(losses(tfjs.at("x")), tfjs.at("y")));
  CHECK_FINE(difference(jacobian(losses)(tfjs.at("x")), tfjs.at("dx")));
}

void compare_layers(const Device& device) {
  const DeviceScope scope(device);
  const LayerComparison compare;
  compare_spatial_layers(compare);
  compare_sequence_layers(compare);
  compare_other_layers(compare);
  compare_losses(compare);
  compare_losses_with_tfjs();
}

TEST_CASE("layers and losses give PyTorch's and TensorFlow.js's numbers", "[nn][pytorch]") {
  compare_layers(cpu());
}

TEST_CASE("layers and losses give those numbers on Vulkan", "[vulkan][pytorch][long]") {
  const std::vector<Device> devices = vulkan_test_devices();
  devices[0].set_strict(true);
  compare_layers(devices[0]);
}

TEST_CASE("new parameters are spread as PyTorch's", "[nn][pytorch]") {
  seed(0);
  const LayerComparison compare;
  const nn::Sequential layers(nn::Linear(8, 512), nn::Conv1d(4, 512, 3, {.groups = 2}),
                              nn::ConvTranspose1d(2, 512, 3), nn::DepthwiseConv1d(512, 5));
  std::vector<Variable> drawn = layers.parameters();
  for (const std::vector<Variable>& more :
       {nn::Gru(2, 128).parameters(), nn::Prelu().parameters(), nn::GroupNorm(1, 2).parameters(),
        nn::RmsNorm(2).parameters(), nn::MultiHeadAttention(32, 2).parameters(),
        nn::MultiHeadAttention(32, 2, {.key_width = 16, .value_width = 64}).parameters()})
    drawn.insert(drawn.end(), more.begin(), more.end());
  compare.spreads("defaults", drawn);

  using namespace nn::init;
  drawn.clear();
  for (const nn::Initializer& initializer :
       {xavier_uniform(), kaiming_uniform(), kaiming_uniform({.fan = Fan::out}), xavier_normal(2),
        kaiming_normal({.gain = 1}), nn::init::truncated_normal(0.5), orthogonal(3)})
    drawn.push_back(nn::Parameter({16, 64, 3}, initializer));
  compare.spreads("initializers", drawn);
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
