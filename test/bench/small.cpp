// Small models and single ops, written as a user would write them.

#include <utility>

#include <reel/reel.hpp>

#include "training.hpp"
#include "workload.hpp"

namespace reel::bench {
namespace {

Workload train_tiny(const Inputs& in) {
  return training(
      in, nn::Sequential(nn::Linear(8, 32), nn::Tanh(), nn::Linear(32, 32), nn::Tanh(), nn::Linear(32, 1)),
      in.real("x", {in.scaled(16), 8}), in.real("y", {in.scaled(16), 1}), squared_error);
}

Workload train_mlp(const Inputs& in) {
  return training(
      in,
      nn::Sequential(nn::Linear(784, 256), nn::Relu(), nn::Linear(256, 128), nn::Relu(), nn::Linear(128, 10)),
      in.real("x", {in.scaled(128), 784}), in.labels("y", {in.scaled(128)}, 10), cross_entropy);
}

Workload train_cnn(const Inputs& in) {
  const nn::ConvOptions same{.padding = 1, .bias = false};
  nn::Sequential model(nn::Conv2d(1, 32, 3, same), nn::BatchNorm(32), nn::Relu(), nn::MaxPool2d(2),   //
                       nn::Conv2d(32, 64, 3, same), nn::BatchNorm(64), nn::Relu(), nn::MaxPool2d(2),  //
                       nn::Flatten(), nn::Linear(3136, 128), nn::Relu(), nn::Linear(128, 10));
  return training(in, std::move(model), in.image("x", {in.scaled(64), 28, 28, 1}),
                  in.labels("y", {in.scaled(64)}, 10), cross_entropy);
}

Workload train_decoder(const Inputs& in) {
  const auto upsample = [](const Tensor& x) { return resize_nearest(x, {2 * x.shape(1), 2 * x.shape(2)}); };
  nn::Sequential model(upsample, nn::Conv2d(64, 32, 3, {.padding = 1}), nn::Relu(),  //
                       upsample, nn::Conv2d(32, 16, 3, {.padding = 1}), nn::Relu(),  //
                       nn::Conv2d(16, 3, 3, {.padding = 1}),
                       [](Tensor x) { return clip(std::move(x), 0, 1); });
  return training(in, std::move(model), in.image("x", {in.scaled(16), 16, 16, 64}),
                  in.image("y", {in.scaled(16), 64, 64, 3}), squared_error);
}

/// A transformer block of width 128, with four heads.
struct Block : nn::Module<Block> {
  nn::LayerNorm norm{128};
  nn::Linear qkv{128, 384};
  nn::Linear out{128, 128};
  nn::Sequential mlp{nn::LayerNorm(128), nn::Linear(128, 512), nn::Gelu(), nn::Linear(512, 128)};

  Tensor forward(const Tensor& x) const {
    const std::vector<Tensor> heads = unstack(reshape(qkv(norm(x)), {x.shape(0), x.shape(1), 3, 4, 32}), 2);
    const Tensor attended = attention(swapaxes(heads[0], 1, 2), swapaxes(heads[1], 1, 2),
                                      swapaxes(heads[2], 1, 2), {.causal = true});
    const Tensor y = out(reshape(swapaxes(attended, 1, 2), x.shape())) + x;
    return mlp(y) + y;
  }

  void members(nn::Visitor& visit) override {
    visit("norm", norm);
    visit("qkv", qkv);
    visit("out", out);
    visit("mlp", mlp);
  }
};

struct Gpt : nn::Module<Gpt> {
  nn::Embedding tokens{256, 128};
  nn::Parameter positions{{128, 128}, nn::init::normal(1)};
  nn::Sequential body{Block(), Block(), Block(), Block(), nn::LayerNorm(128), nn::Linear(128, 256)};

  Tensor forward(const Tensor& x) const { return flatten(body(tokens(x) + positions), 0, 1); }

  void members(nn::Visitor& visit) override {
    visit("tokens", tokens);
    visit("positions", positions);
    visit("body", body);
  }
};

Workload train_gpt(const Inputs& in) {
  return training(in, Gpt(), in.labels("x", {in.scaled(8), 128}, 256), in.labels("y", {in.scaled(1024)}, 256),
                  cross_entropy);
}

struct SequenceClassifier : nn::Module<SequenceClassifier> {
  nn::Lstm lstm{32, 128};
  nn::Linear head{128, 10};

  Tensor forward(const Tensor& x) const { return head(squeeze(lstm(x).state.h, 0)); }

  void members(nn::Visitor& visit) override {
    visit("lstm", lstm);
    visit("head", head);
  }
};

Workload train_lstm(const Inputs& in) {
  return training(in, SequenceClassifier(), in.real("x", {in.scaled(32), 64, 32}),
                  in.labels("y", {in.scaled(32)}, 10), cross_entropy);
}

Workload tape_chain(const Inputs& in) {
  const auto f = [a = in.real("a", {4}, 0.999, 0.0002), b = in.real("b", {4}),
                  links = in.scaled(500)](Tensor x) {
    for (std::int64_t i = 0; i < links; ++i) x = x * a + b;
    return x;
  };
  return forward_backward(in.real("dy", {4}), f, in.real("x", {4}));
}

template <int N>
Workload square_matmul(const Inputs& in) {
  return {[a = in.real("a", {in.scaled(N), N}), b = in.real("b", {N, N})](std::vector<Tensor>& results) {
    results.push_back(matmul(a, b));
  }};
}

Workload conv(const Inputs& in) {
  const Shape shape{in.scaled(32), 28, 28, 64};
  const auto f = [](const Tensor& x, const Tensor& w) { return conv2d(x, w, {.padding = 1}); };
  return forward_backward(in.image("dy", shape), f, in.image("x", shape), in.filter("w", {3, 3, 64, 64}));
}

Workload depthwise(const Inputs& in) {
  const Shape shape{in.scaled(16), 56, 56, 96};
  const auto f = [](const Tensor& x, const Tensor& w) { return conv2d(x, w, {.padding = 1, .groups = 96}); };
  return forward_backward(in.image("dy", shape), f, in.image("x", shape), in.filter("w", {3, 3, 1, 96}));
}

Workload batch_norm_step(const Inputs& in) {
  const Shape shape{in.scaled(32), 56, 56, 64};
  const auto f = [](const Tensor& x, const Tensor& scale, const Tensor& offset) {
    return batch_norm_training(x, {scale, offset, 1e-5}).y;
  };
  return forward_backward(in.image("dy", shape), f, in.image("x", shape), in.real("scale", {64}),
                          in.real("offset", {64}));
}

Workload resize_twofold(const Inputs& in) {
  const auto f = [](const Tensor& x) { return resize_nearest(x, {112, 112}); };
  return forward_backward(in.image("dy", {in.scaled(8), 112, 112, 64}), f,
                          in.image("x", {in.scaled(8), 56, 56, 64}));
}

Workload tile_copies(const Inputs& in) {
  const auto f = [](const Tensor& x) { return tile(x, {4, 2, 2, 2}); };
  return forward_backward(in.real("dy", {in.scaled(32), 32, 64, 64}), f,
                          in.real("x", {in.scaled(8), 16, 32, 32}));
}

constexpr std::int64_t long_vector = 1 << 22;

Workload clip_vector(const Inputs& in) {
  return forward_backward(
      in.real("dy", {in.scaled(long_vector)}), [](const Tensor& x) { return clip(x, -1, 1); },
      in.real("x", {in.scaled(long_vector)}));
}

Workload softmax_rows(const Inputs& in) {
  return forward_backward(
      in.real("dy", {in.scaled(4096), 1000}), [](const Tensor& x) { return softmax(x); },
      in.real("x", {in.scaled(4096), 1000}));
}

Workload chain(const Inputs& in) {
  const auto f = fuse([](const Tensor& x, const Tensor& y) { return tanh(x * y + x) * sigmoid(y); });
  return forward_backward(in.real("dy", {in.scaled(long_vector)}), f, in.real("x", {in.scaled(long_vector)}),
                          in.real("y", {in.scaled(long_vector)}));
}

}  // namespace

std::vector<NamedWorkload> small_workloads() {
  return {
      {"train_tiny", train_tiny},
      {"train_mlp", train_mlp},
      {"train_cnn", train_cnn},
      {"train_decoder", train_decoder},
      {"train_gpt", train_gpt},
      {"train_lstm", train_lstm},
      {"tape_chain", tape_chain},
      {"matmul_128", square_matmul<128>},
      {"matmul_1024", square_matmul<1024>},
      {"conv", conv},
      {"depthwise", depthwise},
      {"batch_norm", batch_norm_step},
      {"resize_nearest", resize_twofold},
      {"tile", tile_copies},
      {"clip", clip_vector},
      {"softmax", softmax_rows},
      {"chain", chain},
  };
}

}  // namespace reel::bench
