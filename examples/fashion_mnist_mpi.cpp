// fashion-mnist on several processes, each with its share of every batch: mpirun -n 2 fashion-mnist-mpi.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iomanip>
#include <iostream>

#include <reel/io.hpp>
#include <reel/mpi.hpp>
#include <reel/reel.hpp>

#include "fashion_mnist_flags.hpp"

namespace {

namespace io = reel::io;
namespace nn = reel::nn;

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

int run(const example::Flags& flags, const example::Settings& settings) {
  const reel::mpi::ProcessGroup group;
  const bool leads = group.rank() == 0;
  std::ostream out(leads ? std::cout.rdbuf() : nullptr);
  if (leads && !flags.save.empty()) io::check_writable(flags.save);
  const reel::Device device =
      settings.open_device(std::bind_front(&reel::mpi::ProcessGroup::open_device, group));
  const nn::Dataset train_set = load(flags.data, io::Split::train);
  const nn::Dataset test_set = load(flags.data, io::Split::test);
  out << "training on " << group.size() << " x " << device << " (" << device.description() << ")\n";

  reel::seed(settings.seed);
  nn::Sequential model = make_model();
  model.to(device);
  nn::Batches batches(train_set, {.size = flags.batch_size, .shuffle = true, .device = device});
  nn::Batches tests(flags.steps > 0 ? test_set.take(1000) : test_set, {.size = 100, .device = device});
  const std::int64_t steps =
      std::min<std::int64_t>(flags.epochs * batches.size(), flags.steps > 0 ? flags.steps : INT64_MAX);
  // Larger batches bear a higher rate.
  const double rate = 2e-3 * std::sqrt(static_cast<double>(flags.batch_size) / 64);
  nn::Adam adam(model.parameters(), {.learning_rate = nn::cosine_decay(rate, steps)});

  // These three lines distribute it. The callbacks print and write on rank 0 alone.
  group.distribute(model, adam);
  group.distribute(batches);
  group.distribute(tests);

  nn::FitOptions options{.steps = steps, .callbacks = {io::ProgressLog({.unit = "images"})}};
  if (!flags.checkpoint.empty()) {
    options.callbacks.emplace_back(io::Checkpoints(flags.checkpoint, {.every = 500}));
    options.cancelled = example::catch_interrupts();
  }
  const nn::FitResult result = nn::fit(model, adam, batches, nn::cross_entropy, options);
  if (result.ending == nn::Ending::cancelled) {
    out << "stopped after " << result.steps << " steps; any number of ranks can go on from there\n"
        << std::flush;
    return 130;
  }
  if (leads && !flags.save.empty()) io::save_safetensors(flags.save, model.state());
  if (leads && !flags.onnx.empty())
    io::save_onnx(flags.onnx, model, reel::zeros({1, 28, 28, 1}, {.device = device}));

  const nn::Scores scores = nn::evaluate(model, tests, nn::cross_entropy, {{"accuracy", nn::accuracy}});
  out << "test accuracy " << std::fixed << std::setprecision(4) << scores.at("accuracy") << '\n';
  return 0;
}

}  // namespace

// The batch is that of all ranks together, and a small share would spend its time on the exchange.
int main(int argc, char** argv) { return example::launch_with_flags(argc, argv, run, {.batch_size = 128}); }
