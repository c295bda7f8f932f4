// Training steps of real networks, written as a user would write them. Their members have the names of those
// in torch_networks.py, so that one file of weights loads into both.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <reel/reel.hpp>

#include "training.hpp"
#include "workload.hpp"

namespace reel::bench {
namespace {

/// Appends a convolution whose padding keeps the size at stride 1, and its batch norm.
nn::Sequential& add_conv_norm(nn::Sequential& layers, int inputs, int outputs, int size, int stride = 1,
                              int groups = 1) {
  return layers
      .add(nn::Conv2d(inputs, outputs, size,
                      {.strides = stride, .padding = size / 2, .groups = groups, .bias = false}))
      .add(nn::BatchNorm(outputs));
}

/// An empty shortcut is the identity.
struct Residual : nn::Module<Residual> {
  nn::Sequential body;
  nn::Sequential shortcut;

  Tensor forward(const Tensor& x, nn::Mode mode) const { return body(x, mode) + shortcut(x, mode); }

  void members(nn::Visitor& visit) override {
    visit("body", body);
    visit("shortcut", shortcut);
  }
};

constexpr int classes = 1000;

/// `layers`, which give `width` channels, under a head for the classes.
nn::Sequential classifier(nn::Sequential layers, int width) {
  layers.add(nn::GlobalAvgPool()).add(nn::Flatten()).add(nn::Linear(width, classes));
  return layers;
}

Workload train_classifier(const Inputs& in, nn::Sequential model, std::int64_t batch = 16,
                          std::int64_t side = 128) {
  return training(in, std::move(model), in.image("x", {in.scaled(batch), side, side, 3}),
                  in.labels("y", {in.scaled(batch)}, classes), cross_entropy, {.learning_rate = 1e-5});
}

nn::Sequential resnet18() {
  int width = 64;
  nn::Sequential layers;
  add_conv_norm(layers, 3, width, 7, 2).add(nn::Relu()).add(nn::MaxPool2d(3, {.strides = 2, .padding = 1}));
  for (const int outputs : {64, 64, 128, 128, 256, 256, 512, 512}) {
    const int stride = outputs == width ? 1 : 2;
    Residual block;
    add_conv_norm(block.body, width, outputs, 3, stride).add(nn::Relu());
    add_conv_norm(block.body, outputs, outputs, 3);
    if (outputs != width) add_conv_norm(block.shortcut, width, outputs, 1, stride);
    layers.add(std::move(block)).add(nn::Relu());
    width = outputs;
  }
  return classifier(std::move(layers), width);
}

Workload train_resnet(const Inputs& in) { return train_classifier(in, resnet18()); }
Workload train_resnet_224(const Inputs& in) { return train_classifier(in, resnet18(), 64, 224); }

Workload infer_resnet(const Inputs& in) {
  const auto model = std::make_shared<nn::Sequential>(resnet18());
  return {[infer = compile([model](const Tensor& x) { return (*model)(x); }),
           x = in.image("x", {in.scaled(1), 224, 224, 3})](std::vector<Tensor>& results) {
    results.push_back(infer(x));
  }};
}

/// Appends MobileNetV2's bottleneck: expand the channels, filter each on its own, and project.
void add_bottleneck(nn::Sequential& layers, int inputs, int outputs, int stride, int expansion = 6) {
  const int hidden = expansion * inputs;
  if (expansion > 1) add_conv_norm(layers, inputs, hidden, 1).add(nn::Relu6());
  add_conv_norm(layers, hidden, hidden, 3, stride, hidden).add(nn::Relu6());
  add_conv_norm(layers, hidden, outputs, 1);
}

/// MobileNetV2.
Workload train_mobilenet(const Inputs& in) {
  struct Stage {
    int outputs;
    int blocks;
    int stride;
  };
  int width = 16;
  nn::Sequential layers;
  add_conv_norm(layers, 3, 32, 3, 2).add(nn::Relu6());
  add_bottleneck(layers, 32, width, 1, 1);
  for (const Stage& stage : {Stage{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}) {
    add_bottleneck(layers, width, stage.outputs, stage.stride);
    width = stage.outputs;
    for (int i = 1; i < stage.blocks; ++i) {
      Residual block;
      add_bottleneck(block.body, width, width, 1);
      layers.add(std::move(block));
    }
  }
  add_conv_norm(layers, width, 1280, 1).add(nn::Relu6());
  return train_classifier(in, classifier(std::move(layers), 1280));
}

/// A transformer encoder over sequences that end in padding.
struct Encoder : nn::Module<Encoder> {
  static constexpr std::int64_t padding_tokens = 20;
  std::vector<nn::TransformerBlock> layers;

  Encoder(int depth, int width, int heads, double dropout) {
    const nn::TransformerBlockOptions options{
        .hidden = 4 * width, .dropout = dropout, .activation = Activation::gelu()};
    for (int i = 0; i < depth; ++i) layers.emplace_back(width, heads, options);
  }

  Tensor forward(Tensor x, nn::Mode mode) const {
    const std::int64_t tokens = x.shape(1);
    const Tensor visible = broadcast_to(arange(tokens) < tokens - padding_tokens, {x.shape(0), 1, tokens});
    for (const nn::TransformerBlock& layer : layers) x = layer(x, visible, mode);
    return x;
  }

  void members(nn::Visitor& visit) override { visit("layers", layers); }
};

Workload train_bert(const Inputs& in) {
  const Shape shape{in.scaled(8), 128, 384};
  return training(in, Encoder(6, 384, 12, 0.1), in.real("x", shape), in.real("y", shape), squared_error,
                  {.learning_rate = 1e-4, .checked_mode = nn::inference});
}

Workload train_long(const Inputs& in) {
  const Shape shape{in.scaled(1), 2048, 256};
  return training(in, Encoder(2, 256, 4, 0), in.real("x", shape), in.real("y", shape), squared_error,
                  {.learning_rate = 1e-4});
}

/// Rotary position embedding of `x [..., tokens, depth]`: features i and i + depth / 2 turn as a pair.
Tensor rotary(const Tensor& x) {
  const std::int64_t pairs = x.shape(-1) / 2;
  const Tensor angles = tile(outer(arange(x.shape(-2)), pow(1e4, -arange(pairs) / pairs)), {1, 2});
  const std::vector<Tensor> halves = split(x, 2, -1);
  return x * cos(angles) + concat({-halves[1], halves[0]}, -1) * sin(angles);
}

/// Grouped-query attention with rotary positions, and a gated MLP.
struct LlamaBlock : nn::Module<LlamaBlock> {
  static constexpr std::int64_t width = 256;
  static constexpr std::int64_t head_width = 32;
  static constexpr std::int64_t kv_heads = 2;
  static constexpr std::int64_t hidden = 704;
  static constexpr double epsilon = 1e-6;

  nn::RmsNorm norm1{width, {.epsilon = epsilon}};
  nn::RmsNorm norm2{width, {.epsilon = epsilon}};
  nn::Linear q{width, width, {.bias = false}};
  nn::Linear k{width, kv_heads* head_width, {.bias = false}};
  nn::Linear v{width, kv_heads* head_width, {.bias = false}};
  nn::Linear out{width, width, {.bias = false}};
  nn::Linear gate{width, hidden, {.bias = false}};
  nn::Linear up{width, hidden, {.bias = false}};
  nn::Linear down{hidden, width, {.bias = false}};

  /// Gives `[batch, kv_heads, group, tokens, head_width]`. Keys and values have a group of one, which
  /// broadcasts.
  static Tensor heads(const Tensor& x) {
    return moveaxis(reshape(x, {x.shape(0), x.shape(1), kv_heads, -1, head_width}), 1, 3);
  }

  Tensor forward(const Tensor& x) const {
    const Tensor a = norm1(x);
    const Tensor attended =
        attention(rotary(heads(q(a))), rotary(heads(k(a))), heads(v(a)), {.causal = true});
    const Tensor y = x + out(reshape(moveaxis(attended, 3, 1), x.shape()));
    const Tensor b = norm2(y);
    return y + down(silu(gate(b)) * up(b));
  }

  void members(nn::Visitor& visit) override {
    visit("norm1", norm1);
    visit("norm2", norm2);
    visit("q", q);
    visit("k", k);
    visit("v", v);
    visit("out", out);
    visit("gate", gate);
    visit("up", up);
    visit("down", down);
  }
};

Workload train_llama(const Inputs& in) {
  constexpr int vocabulary = 8191;
  constexpr std::int64_t width = LlamaBlock::width;
  nn::Sequential model(nn::Embedding(vocabulary, width), LlamaBlock(), LlamaBlock(), LlamaBlock(),
                       LlamaBlock(), nn::RmsNorm(width, {.epsilon = LlamaBlock::epsilon}),
                       nn::Linear(width, vocabulary, {.bias = false}),
                       [](const Tensor& logits) { return flatten(logits, 0, 1); });
  return training(in, std::move(model), in.labels("x", {in.scaled(4), 256}, vocabulary),
                  in.labels("y", {in.scaled(1024)}, vocabulary), cross_entropy, {.learning_rate = 1e-4});
}

/// GPT-2 small, whose head shares the table of the embedding.
struct Gpt2 : nn::Module<Gpt2> {
  static constexpr int vocabulary = 50257;
  static constexpr std::int64_t width = 768;
  static constexpr std::int64_t context = 1024;

  nn::Embedding tokens{vocabulary, width};
  nn::Embedding positions{context, width};
  std::vector<nn::TransformerBlock> layers;
  nn::LayerNorm norm{width};

  Gpt2() {
    constexpr double initial_deviation = 0.02;
    tokens.weight.assign(tokens.weight * initial_deviation);
    positions.weight.assign(positions.weight * initial_deviation);
    const nn::TransformerBlockOptions options{.hidden = 4 * width,
                                              .dropout = 0.1,
                                              .activation = Activation::gelu(),
                                              .norm_first = true,
                                              .causal = true};
    for (int i = 0; i < 12; ++i) layers.emplace_back(width, 12, options);
  }

  Tensor forward(const Tensor& ids, nn::Mode mode) const {
    Tensor x = tokens(ids) + positions(arange(ids.shape(1)));
    for (const nn::TransformerBlock& layer : layers) x = layer(x, mode);
    return matmul(flatten(norm(x), 0, 1), tokens.weight, {.transpose_b = true});
  }

  void members(nn::Visitor& visit) override {
    visit("tokens", tokens);
    visit("positions", positions);
    visit("layers", layers);
    visit("norm", norm);
  }
};

Workload train_gpt2(const Inputs& in) {
  return training(in, Gpt2(), in.labels("x", {in.scaled(2), 512}, Gpt2::vocabulary),
                  in.labels("y", {in.scaled(1024)}, Gpt2::vocabulary), cross_entropy,
                  {.learning_rate = 1e-4});
}

/// A U-Net of `levels` halvings, with a skip connection around each.
struct UNet : nn::Module<UNet> {
  nn::Sequential down;
  nn::Sequential merge;

  UNet(int width, int levels) : down(block(width, 2 * width, 2)), merge(block(2 * width, width, 1)) {
    if (levels > 1) down.add(UNet(2 * width, levels - 1));
    down.add(nn::ConvTranspose2d(2 * width, width, 2, {.strides = 2}));
  }

  static nn::Sequential block(int inputs, int outputs, int stride) {
    return nn::Sequential(nn::Conv2d(inputs, outputs, 3, {.strides = stride, .padding = 1}),
                          nn::GroupNorm(8, outputs), nn::Silu());
  }

  Tensor forward(const Tensor& x) const { return merge(concat({x, down(x)}, -1)); }

  void members(nn::Visitor& visit) override {
    visit("down", down);
    visit("merge", merge);
  }
};

Workload train_unet(const Inputs& in) {
  const Shape shape{in.scaled(8), 64, 64, 3};
  nn::Sequential model(nn::Conv2d(3, 32, 3, {.padding = 1}), UNet(32, 3),
                       nn::Conv2d(32, 3, 3, {.padding = 1}));
  return training(in, std::move(model), in.image("x", shape), in.image("y", shape), squared_error,
                  {.learning_rate = 1e-4});
}

}  // namespace

std::vector<NamedWorkload> networks() {
  return {
      {"train_resnet", train_resnet}, {"train_mobilenet", train_mobilenet}, {"train_bert", train_bert},
      {"train_long", train_long},     {"train_llama", train_llama},         {"train_unet", train_unet},
  };
}

std::vector<NamedWorkload> full_size_workloads() {
  return {{"train_gpt2", train_gpt2}, {"train_resnet_224", train_resnet_224}, {"infer_resnet", infer_resnet}};
}

}  // namespace reel::bench
