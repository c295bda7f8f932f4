// What PyTorch's numbers cannot show: randomness, freezing, loading, summaries and refusals.

#include <reel/grad.hpp>
#include <reel/nn.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

/// Checks that `f(mode)` drops in training only, as the thread's generator decides.
void check_dropout(const std::function<Tensor(nn::Mode)>& f) {
  const Generator start = default_generator();
  const Tensor plain = f(nn::inference);
  CHECK(default_generator().draws() == start.draws());
  const Tensor first = f(nn::training);
  CHECK(!difference(first, plain).empty());
  CHECK(!difference(first, f(nn::training)).empty());
  default_generator() = start;
  CHECK_FINE(difference(f(nn::training), first, exact));
}

TEST_CASE("layers drop in training only, and repeat with the thread's generator", "[nn][layers]") {
  const Tensor x = random_normal({2, 5, 4});
  const nn::Lstm lstm(4, 4, {.layers = 2, .dropout = 0.5});
  const nn::MultiHeadAttention heads(4, 2, {.dropout = 0.5});
  const nn::TransformerBlock block(4, 2, {.hidden = 8});
  check_dropout([&](nn::Mode mode) { return nn::Dropout()(x, mode); });
  check_dropout([&](nn::Mode mode) { return lstm(x, mode).y; });
  check_dropout([&](nn::Mode mode) { return heads(x, mode); });
  check_dropout([&](nn::Mode mode) { return block(x, mode); });

  const Tensor channels = nn::Dropout(0.75, {.whole_channels = true})(ones({40, 2, 3, 50}), nn::training);
  CHECK_FINE(difference(min(channels, {1, 2}), max(channels, {1, 2}), exact));
  CHECK(max(channels).item<float>() == 4);
  CHECK(mean(channels).item<float>() == Approx(1).epsilon(0.15));
}

TEST_CASE("attention stays causal under dropout", "[nn][layers]") {
  const nn::MultiHeadAttention heads(4, 2, {.causal = true, .dropout = 0.1});
  const Tensor reach =
      grad([&](const Tensor& x) { return index(heads(x, nn::training), {0, 2}); })(random_normal({1, 5, 4}));
  CHECK_FINE(difference(any(reach, 2), {1, 5}, {1, 1, 1, 0, 0}));
}

TEST_CASE("a frozen module keeps its values, and passes gradients on", "[nn][layers]") {
  const nn::Sequential model(nn::Linear(2, 2), nn::Linear(2, 1));
  nn::Adam adam(model.parameters());
  const auto changed_by_a_step = [&] {
    const NamedTensors before = model.state();
    adam.minimize([&] { return sum(model(ones({2}))); });
    std::string names;
    for (const auto& [name, value] : model.state())
      names += difference(value, before.at(name), exact).empty() ? "" : name + " ";
    return names;
  };
  model.get<nn::Linear>(1).set_trainable(false);
  CHECK(changed_by_a_step() == "0.bias 0.weight ");
  model.set_trainable(true);
  CHECK(changed_by_a_step() == "0.bias 0.weight 1.bias 1.weight ");
}

struct LanguageModel : nn::Module<LanguageModel> {
  nn::Embedding tokens{1000, 2};
  nn::Parameter scale{{2}, nn::init::constant(1)};
  nn::BatchNorm norm{2};
  nn::Linear head{2, 1000};

  LanguageModel() { head.weight = tokens.weight; }
  void members(nn::Visitor& visit) override {
    visit("tokens", tokens);
    visit("scale", scale);
    visit("norm", norm);
    visit("head", head);
  }
};

TEST_CASE("a state may lack what PyTorch's files often do", "[nn][layers]") {
  LanguageModel model;
  NamedTensors state = LanguageModel().state();
  state.erase("norm.num_batches_tracked");
  state.erase("tokens.weight");
  state.at("head.weight") = cast(state.at("head.weight"), DType::bfloat16);
  model.load_state(state);
  CHECK_FINE(difference(model.tokens.weight, cast(state.at("head.weight"), DType::float32), exact));
  state.erase("head.weight");
  CHECK_REFUSED(InvalidArgument, "missing: tokens.weight, head.weight", model.load_state(state));
}

TEST_CASE("a part of a state loads only when that is asked for", "[nn][layers]") {
  nn::Linear layer(1, 1);
  const Tensor weight = layer.weight;
  const NamedTensors state{{"bias", tensor({5.F})}, {"other", zeros({1})}};
  CHECK_REFUSED(InvalidArgument, "module; unexpected: other",
                layer.load_state(state, {.allow_missing = true}));
  CHECK_REFUSED(InvalidArgument, "module; missing: weight",
                layer.load_state(state, {.allow_unexpected = true}));
  layer.load_state(state, {true, true});
  CHECK_FINE(difference(layer.bias, {1}, {5}));
  CHECK_FINE(difference(layer.weight, weight, exact));
  CHECK_REFUSED(InvalidArgument, "wrong shape: bias", layer.load_state({{"bias", zeros({2})}}, {true, true}));
  CHECK_REFUSED(InvalidArgument, "the state begins with 'model.bias', and the module with 'weight'",
                layer.load_state({{"model.bias", zeros({1})}}, {true, true}));
}

TEST_CASE("a summary lists the layers, and counts a shared weight once", "[nn][layers]") {
  const LanguageModel model;
  model.norm.set_trainable(false);
  CHECK(model.summary() ==
        "layer   count  parameters\n"
        "tokens  2,000  weight [1000, 2]\n"
        "(self)      2  scale [2]\n"
        "norm        4  weight [2] frozen, bias [2] frozen\n"
        "head    1,000  weight [1000, 2] shared, bias [1000]\n"
        "3,006 parameters: 3,002 trainable, 4 frozen; 5 values in buffers\n");

  const nn::Sequential stack(nn::SeparableConv1d(2, 4, 3), nn::Flatten(), nn::Linear(24, 1));
  CHECK(stack.summary(zeros({1, 8, 2})) ==
        "layer        output     count  parameters\n"
        "0            [1, 6, 4]\n"
        "0.depthwise                 6  weight [2, 1, 3]\n"
        "0.pointwise                12  weight [4, 2, 1], bias [4]\n"
        "1            [1, 24]\n"
        "2            [1, 1]        25  weight [1, 24], bias [1]\n"
        "43 parameters: 43 trainable, 0 frozen; 0 values in buffers\n");
}

TEST_CASE("a parameter takes another initializer, which a container keeps to", "[nn][layers]") {
  for (const Shape& shape : {Shape{3, 5}, Shape{5, 3}}) {
    nn::Linear layer(shape[1], shape[0]);
    const Variable handle = layer.parameters()[0];
    layer.weight.initialize(nn::init::orthogonal(2));
    const nn::Sequential model(std::move(layer));
    const Tensor wide = shape[0] < shape[1] ? handle.value() : transpose(handle);
    CHECK_FINE(difference(matmul(wide, transpose(wide)), eye(3) * 4));
  }
  CHECK_REFUSED(InvalidArgument, "xavier_normal: the parameter has shape [3]",
                nn::Parameter({3}, nn::init::xavier_normal()));
  CHECK_FINE(difference(any(nn::Embedding(3, 2, {.padding_index = 1}).weight, 1), {3}, {1, 0, 1}));
}

TEST_CASE("same padding scales a transposed convolution, and counts in no average", "[nn][layers]") {
  const nn::ConvTranspose2d up(1, 2, 3, {.strides = {2, 3}, .padding = Padding::same()});
  CHECK(up(zeros({1, 4, 5, 1})).shape() == Shape{1, 8, 15, 2});
  CHECK(up(zeros({4, 5, 1})).shape() == Shape{8, 15, 2});
  CHECK_FINE(difference(nn::AvgPool1d(2, {.padding = Padding::same()})(ones({3, 1})), {2, 1}, {1, 1}));
}

TEST_CASE("layers take an empty batch", "[nn][layers]") {
  const nn::Sequential model(nn::Upsample(2), nn::ConvTranspose1d(2, 4, 2), nn::GroupNorm(2, 4),
                             nn::RmsNorm(4), nn::TransformerBlock(4, 2, {.hidden = 4}),
                             nn::AvgPool1d(2, {.padding = 1}), nn::GlobalMaxPool());
  for (const nn::Mode mode : {nn::inference, nn::training})
    CHECK(model(zeros({0, 3, 2}), mode).shape() == Shape{0, 4});
}

TEST_CASE("layers name what is wrong with their options and inputs", "[nn][layers]") {
  const Tensor x = zeros({2, 3, 4});
  const nn::MultiHeadAttention heads(4, 2);
  CHECK_REFUSED(InvalidArgument, "3 heads do not divide a width of 4", nn::TransformerBlock(4, 3));
  CHECK_REFUSED(InvalidArgument, "expected [batch, queries, 4]", heads(zeros({3, 4})));
  CHECK_REFUSED(InvalidArgument, "[2, 3, 4] and [2, 2, 4]; expected", heads(x, x, zeros({2, 2, 4})));
  CHECK_REFUSED(InvalidArgument, "the mask has shape [2, 3], which does not broadcast to [2, 3, 3]",
                heads(x, zeros({2, 3})));
  CHECK_REFUSED(InvalidArgument, "the mask is int32", heads(x, ones({3, 3}, {DType::int32})));
  CHECK_REFUSED(InvalidArgument, "ConvTranspose1d: output_padding is [1]",
                nn::ConvTranspose1d(1, 1, 1, {.output_padding = 1}));
  CHECK_REFUSED(InvalidArgument, "the input has shape [4]", nn::ConvTranspose2d(4, 1, 1)(zeros({4})));
  CHECK_REFUSED(InvalidArgument, "DepthwiseConv1d: the input has shape [2, 3, 4]; expected 3",
                nn::DepthwiseConv1d(3, 1)(x));
  CHECK_REFUSED(InvalidArgument, "GroupNorm: 3 groups do not divide 4 channels", nn::GroupNorm(3, 4));
  CHECK_REFUSED(InvalidArgument, "RmsNorm: the input has shape [2, 3, 4]", nn::RmsNorm(3)(x));
  CHECK_REFUSED(InvalidArgument, "Upsample: factors is [2, 2]", nn::Upsample({2, 2})(x));
  CHECK_REFUSED(InvalidArgument, "GlobalAvgPool: the input has shape [2, 3]",
                nn::GlobalAvgPool()(zeros({2, 3})));
  CHECK_REFUSED(InvalidArgument, "Dropout: the rate is 50", nn::Dropout(50));
  CHECK_REFUSED(InvalidArgument, "padding_index is 3; expected 0 to 2",
                nn::Embedding(3, 2, {.padding_index = 3}));
  CHECK_REFUSED(InvalidArgument, "class_weights has shape [2]",
                nn::cross_entropy(zeros({1, 3}), tensor({0}), {.class_weights = ones({2})}));
}

TEST_CASE("top-k accuracy", "[nn][layers]") {
  const Tensor scores = tensor({{3.F, 2.F, 1.F}, {1.F, 1.F, 1.F}, {1.F, 3.F, 2.F}, {0.F, 0.F, 9.F}});
  const Tensor labels = tensor({1, 2, 2, 2}, {DType::int64});
  const auto within = [&](int k) { return nn::top_k_accuracy(scores, labels, k).item<float>(); };
  CHECK(std::vector{within(1), within(2), within(5)} == std::vector{0.25F, 0.75F, 1.F});
  CHECK_REFUSED(InvalidArgument, "k is 0", within(0));
}

TEST_CASE("a pool that rounds up drops a window that starts beyond the input", "[nn][layers]") {
  const Tensor x = reshape(arange(0., 7.), {1, 7, 1});
  const nn::MaxPool1d greatest(2, {.padding = 1, .rounding = Rounding::ceil});
  CHECK_FINE(difference(greatest(x), {1, 4, 1}, {0, 2, 4, 6}));
  CHECK_FINE(difference(grad(std::cref(greatest))(x), {1, 7, 1}, {1, 0, 1, 0, 1, 0, 1}));
  const nn::AvgPool1d average(2, {.padding = 1, .rounding = Rounding::ceil});
  CHECK_FINE(difference(average(x + 1), {1, 4, 1}, {0.5, 2.5, 4.5, 6.5}));
}

}  // namespace
}  // namespace reel::test
