// A warm training step must not call malloc. This is a program of its own because it replaces glibc's.

#include <iostream>

#include <reel/default_device.hpp>
#include <reel/nn.hpp>
#include <reel/open_device.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/reduce.hpp>

#include "../support/heap_calls.hpp"

namespace reel::test {
namespace {

/// `logits()` gives a row for each of 16 samples.
template <class Logits>
bool allocates_nothing(const char* name, const nn::ModuleBase& model, const Logits& logits,
                       const nn::StepOptions& options = {}) {
  const Tensor labels = zeros({16}, {DType::int32});
  nn::AdamW adam(model.parameters(), {.learning_rate = nn::warm_up(2, nn::cosine_decay(1e-3, 9))}, options);
  const auto count = [&] {
    const long before = heap_calls().allocations;
    for (int step = 0; step < 4; ++step) adam.minimize([&] { return nn::cross_entropy(logits(), labels); });
    return heap_calls().allocations - before;
  };
  const long cold = count();
  const long warm = count();
  std::cout << name << ": " << cold << " allocations in the first 4 steps, " << warm << " in the next\n";
  return cold > 0 && warm == 0;
}

bool check(const char* name, const nn::Sequential& model, const Tensor& x,
           const nn::StepOptions& options = {}) {
  return allocates_nothing(name, model, [&] { return model(x, nn::training); }, options);
}

bool check_block(const char* name, const nn::TransformerBlockOptions& options, const Tensor& mask = {}) {
  const nn::TransformerBlock block(32, 4, options);
  const Tensor x = random_normal({16, 20, 32});
  return allocates_nothing(name, block, [&] { return mean(block(x, mask, nn::training), 1); });
}

template <class Layer>
bool check_recurrent(const char* name, const nn::RecurrentOptions& options) {
  const Layer layer(8, 32, options);
  const Tensor x = random_normal({16, 20, 8});
  return allocates_nothing(name, layer, [&] {
    const auto [y, state] = layer(x, nn::training);
    return mean(layer(x, state, nn::training).y + y, 1);
  });
}

bool check_models() {
  // With more threads, the step in which the pool last grows would be a matter of timing.
  const DeviceScope scope(open_device("cpu", {.threads = 1}));
  const nn::Sequential mlp(nn::Linear(100, 300), nn::Relu(), nn::Dropout(0.1), nn::Linear(300, 10));
  const nn::ConvOptions same{.padding = Padding::same()};
  const nn::Sequential cnn(nn::Conv2d(1, 32, 3, same), nn::BatchNorm(32), nn::Relu(), nn::MaxPool2d(2),
                           nn::Conv2d(32, 64, 3, same), nn::BatchNorm(64), nn::Relu(),
                           nn::AvgPool2d(3, {.strides = 2, .padding = 1}),
                           nn::Conv2d(64, 16, 3, {.strides = 2}), nn::Flatten(), nn::Linear(3 * 3 * 16, 10));
  const nn::RecurrentOptions stacked{.layers = 2, .bidirectional = true, .dropout = 0.1};

  bool fine = check("MLP", mlp, random_normal({16, 100}));
  fine &= check("MLP, clipped and accumulated", mlp, random_normal({16, 100}),
                {.accumulate = 2, .clip_value = 1, .clip_norm = 1});
  fine &= check("CNN", cnn, random_normal({16, 28, 28, 1}));
  fine &= check_block("transformer",
                      {.hidden = 64, .dropout = 0, .activation = Activation::gelu(), .causal = true});
  fine &= check_block("transformer, with dropout and a mask",
                      {.hidden = 64, .norm_first = true, .causal = true}, random_normal({16, 1, 20}) > -1);
  fine &= check_recurrent<nn::Rnn>("stacked RNN", stacked);
  fine &= check_recurrent<nn::Lstm>("LSTM", {});
  fine &= check_recurrent<nn::Lstm>("stacked LSTM", stacked);
  fine &= check_recurrent<nn::Gru>("GRU", {});
  fine &= check_recurrent<nn::Gru>("stacked GRU", stacked);
  return fine;
}

}  // namespace
}  // namespace reel::test

int main() try { return reel::test::check_models() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
