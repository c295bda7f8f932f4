#include "fashion_mnist_flags.hpp"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>

#include <CLI/CLI.hpp>
#include <reel/error.hpp>

namespace example {
namespace {

std::atomic<bool> interrupted = false;

void note_interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

int run_with_flags(int argc, char** argv, int (*work)(const Flags&), Flags flags) try {
  CLI::App app("Trains a convolutional network on Fashion-MNIST.");
  const CLI::Validator count = CLI::Range(1, 1'000'000'000).description("");
  app.add_option("--data", flags.data, "The folder with the four IDX files, plain or gzipped")
      ->capture_default_str();
  app.add_option("--device", flags.device, "cpu, vulkan or vulkan:N; by default the best");
  app.add_option("--epochs", flags.epochs, "Passes over the training set; by default 2")->check(count);
  app.add_option("--steps", flags.steps, "Stop after this many steps, and test on 1,000 images")
      ->check(count);
  app.add_option("--batch-size", flags.batch_size, "The images in a step")
      ->check(count)
      ->capture_default_str();
  app.add_option("--seed", flags.seed, "Seeds the weights and the shuffling");
  app.add_option("--threads", flags.threads, "CPU threads; by default all cores")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--save", flags.save, "Write the trained weights to this safetensors file");
  app.add_option("--checkpoint", flags.checkpoint,
                 "Resume from this file if it exists; save to it now and then, and on Ctrl-C");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  const auto resolved = [](const std::string& path) {
    std::error_code ignored;
    return weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  if (!flags.save.empty() && resolved(flags.save) == resolved(flags.checkpoint))
    throw CLI::ValidationError("--save", "it would overwrite the checkpoint; name another file");
  return work(flags);
} catch (const std::exception& error) {
  // In one piece, since other ranks may be writing too.
  std::cerr << std::filesystem::path(argc > 0 ? argv[0] : "").filename().string() + ": " + error.what() +
                   '\n';
  return dynamic_cast<const CLI::Error*>(&error) != nullptr ? 2 : 1;
}

reel::Device choose_device(
    const Flags& flags,
    const std::function<reel::Device(std::string_view, const reel::DeviceOptions&)>& open) try {
  return open(flags.device, {.threads = flags.threads});
} catch (const reel::Error& error) {
  throw CLI::ValidationError("--device " + flags.device, error.what());
}

std::function<bool()> catch_interrupts() {
  std::signal(SIGINT, note_interrupt);
  std::signal(SIGTERM, note_interrupt);
  return [] { return interrupted.load(); };
}

}  // namespace example
