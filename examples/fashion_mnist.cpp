// Trains a small convolutional network to tell ten kinds of clothing apart.

#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <string>

#include <CLI/CLI.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

namespace {

namespace io = reel::io;
namespace nn = reel::nn;

struct Flags {
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string device = "best";
  std::string save;
  int epochs = 2;
  int steps = 0;
  int threads = 0;
  std::uint32_t seed = 0;
};

// The images stay bytes in memory. Each batch becomes floats from 0 to 1 as it is fetched.
nn::Dataset load(const std::string& folder, io::Split split) {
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

void train(const nn::Sequential& model, const nn::Dataset& data, const reel::Device& device,
           const Flags& flags) {
  nn::Batches batches(data, {.size = 64, .shuffle = true, .device = device});
  std::int64_t steps = flags.epochs * batches.size();
  if (flags.steps > 0) steps = std::min<std::int64_t>(steps, flags.steps);
  nn::Adam adam(model.parameters(), {.learning_rate = nn::cosine_decay(2e-3, steps)});

  for (int epoch = 1; adam.steps() < steps; ++epoch) {
    io::ProgressBar bar("epoch " + std::to_string(epoch), std::min(batches.size(), steps - adam.steps()),
                        {.unit = "images"});
    for (const nn::Batch& batch : batches) {
      // minimize records the ops of the loss, replays them backward, and updates the parameters.
      const reel::Tensor loss =
          adam.minimize([&] { return nn::cross_entropy(model(batch.x, nn::training), batch.y); });
      bar.step(loss, batch.x.shape(0));
      if (adam.steps() == steps) break;
    }
  }
}

double test(const nn::Sequential& model, const nn::Dataset& data, const reel::Device& device) {
  double correct = 0;
  for (const nn::Batch& batch : nn::Batches(data, {.size = 100, .device = device})) {
    correct += (nn::accuracy(model(batch.x), batch.y) * batch.x.shape(0)).item<double>();
  }
  return correct / static_cast<double>(data.size());
}

reel::Device choose_device(const Flags& flags) try {
  return reel::open_device(flags.device, {.threads = flags.threads});
} catch (const reel::Error& error) {
  throw CLI::ValidationError("--device " + flags.device, error.what());
}

void run(const Flags& flags) {
  if (!flags.save.empty()) io::check_writable(flags.save);
  const reel::Device device = choose_device(flags);
  const nn::Dataset train_set = load(flags.data, io::Split::train);
  const nn::Dataset test_set = load(flags.data, io::Split::test);
  std::cout << "training on " << device << " (" << device.description() << ")\n";

  reel::seed(flags.seed);
  nn::Sequential model = make_model();
  model.to(device);
  train(model, train_set, device, flags);
  if (!flags.save.empty()) io::save_safetensors(flags.save, model.state());

  const double accuracy = test(model, flags.steps > 0 ? test_set.take(1000) : test_set, device);
  if (device.name().starts_with("vulkan"))
    std::cout << device.stats().fallbacks << " kernels fell back to the CPU\n";
  std::cout << "test accuracy " << std::fixed << std::setprecision(4) << accuracy << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags;
  CLI::App app("Trains a convolutional network on Fashion-MNIST.");
  const CLI::Validator count = CLI::Range(1, 1'000'000'000).description("");
  app.add_option("--data", flags.data, "The folder with the four IDX files, plain or gzipped")
      ->capture_default_str();
  app.add_option("--device", flags.device, "cpu, vulkan or vulkan:N; by default the best");
  app.add_option("--epochs", flags.epochs, "Passes over the training set; by default 2")->check(count);
  app.add_option("--steps", flags.steps, "Stop after this many steps, and test on 1,000 images")
      ->check(count);
  app.add_option("--seed", flags.seed, "Seeds the weights and the shuffling");
  app.add_option("--threads", flags.threads, "CPU threads; by default all cores")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--save", flags.save, "Write the trained weights to this safetensors file");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  run(flags);
} catch (const std::exception& error) {
  std::cerr << "fashion-mnist: " << error.what() << '\n';
  return dynamic_cast<const CLI::Error*>(&error) != nullptr ? 2 : 1;
}
