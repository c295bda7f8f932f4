// Trains a small convolutional network to tell ten kinds of clothing apart.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "fashion_mnist_flags.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;
using example::Flags;

// The images stay bytes in memory. Each batch becomes floats from 0 to 1 as it is fetched.
nn::Dataset load(const std::filesystem::path& folder, io::Split split) {
  const auto [images, labels] = io::load_mnist(folder, split);
  return nn::Dataset(images, labels).map([](const nn::Batch& batch) {
    return nn::Batch{cast(batch.x, reel::DType::float32) / 255, batch.y};
  });
}

// Images are [batch, height, width, channels]. Each pool halves them: 28, 14, 7.
nn::Sequential make_model() {
  const nn::ConvOptions same{.padding = reel::Padding::same(), .bias = false};
  return nn::Sequential(nn::Conv2d(1, 32, 3, same), nn::BatchNorm(32), nn::Relu(), nn::MaxPool2d(2),   //
                        nn::Conv2d(32, 64, 3, same), nn::BatchNorm(64), nn::Relu(), nn::MaxPool2d(2),  //
                        nn::Flatten(), nn::Linear(7 * 7 * 64, 128), nn::Relu(), nn::Linear(128, 10));
}

nn::FitResult train(nn::Sequential& model, const nn::Dataset& data, const reel::Device& device,
                    const Flags& flags) {
  nn::Batches batches(data, {.size = flags.batch_size, .shuffle = true, .device = device});
  std::int64_t steps = flags.epochs * batches.size();
  if (flags.steps > 0) steps = std::min<std::int64_t>(steps, flags.steps);
  // Larger batches bear a higher rate.
  const double rate = 2e-3 * std::sqrt(static_cast<double>(flags.batch_size) / 64);
  nn::StepOptions stepping;
  if (reel::current_precision() == reel::Precision::float16) stepping.loss_scaling.emplace();
  nn::Adam adam(model.parameters(), {.learning_rate = nn::cosine_decay(rate, steps)}, stepping);

  nn::FitOptions options{.steps = steps, .callbacks = {io::ProgressLog({.unit = "images"})}};
  if (!flags.checkpoint.empty()) {
    options.callbacks.emplace_back(io::Checkpoints(flags.checkpoint, {.every = 500}));
    options.cancelled = example::catch_interrupts();
  }
  // For each batch, fit records the ops of the loss, replays them backward, and updates the parameters.
  return nn::fit(model, adam, batches, nn::cross_entropy, options);
}

double test(const nn::Sequential& model, const nn::Dataset& data, const reel::Device& device) {
  nn::Batches batches(data, {.size = 100, .device = device});
  return nn::evaluate(model, batches, nn::cross_entropy, {{"accuracy", nn::accuracy}}).at("accuracy");
}

int run(const Flags& flags, const example::Settings& settings) {
  if (!flags.save.empty()) io::check_writable(flags.save);
  const reel::Device device = settings.open_device();
  const nn::Dataset train_set = load(flags.data, io::Split::train);
  const nn::Dataset test_set = load(flags.data, io::Split::test);
  std::cout << "training on " << device << " (" << device.description() << ")\n";

  reel::seed(settings.seed);
  nn::Sequential model = make_model();
  model.to(device);
  if (const nn::FitResult result = train(model, train_set, device, flags);
      result.ending == nn::Ending::cancelled) {
    std::cout << "stopped after " << result.steps << " steps; the same command goes on from there\n";
    return 130;
  }
  if (!flags.save.empty()) io::save_safetensors(flags.save, model.state());
  if (!flags.onnx.empty()) io::save_onnx(flags.onnx, model, reel::zeros({1, 28, 28, 1}, {.device = device}));

  const double accuracy = test(model, flags.steps > 0 ? test_set.take(1000) : test_set, device);
  if (device.name().starts_with("vulkan"))
    std::cout << device.stats().fallbacks << " kernels fell back to the CPU\n";
  std::cout << "test accuracy " << std::fixed << std::setprecision(4) << accuracy << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return example::launch_with_flags(argc, argv, run); }
