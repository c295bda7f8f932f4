#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "program.hpp"

// The command line of fashion-mnist and fashion-mnist-mpi.
namespace example {

struct Flags {
  std::filesystem::path data = "/usr/share/datasets/fashion-mnist";
  std::filesystem::path save{};
  std::filesystem::path checkpoint{};
  int batch_size = 64;
  int epochs = 2;
  int steps = 0;
  std::filesystem::path onnx{};
};

/// `launch` with these flags, whose defaults are `flags`.
inline int launch_with_flags(int argc, char** argv, int (*work)(const Flags&, const Settings&),
                             Flags flags = {}) {
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  return launch(argc, argv, "Trains a convolutional network on Fashion-MNIST.",
                {{"--data", &flags.data, "The folder with the four IDX files, plain or gzipped"},
                 {"--epochs", &flags.epochs, "Passes over the training set"},
                 {"--steps", &flags.steps, "Stop after this many steps, and test on 1,000 images"},
                 {"--batch-size", &flags.batch_size, "The images in a step"},
                 {"--save", &flags.save, "Write the trained weights to this safetensors file"},
                 {"--onnx", Output{&flags.onnx, ".onnx"}, "Write the trained network to this ONNX file"},
                 {"--checkpoint", &flags.checkpoint,
                  "Resume from this file if it exists; save to it now and then, and on Ctrl-C"}},
                [&](const Settings& settings) {
                  if (!flags.save.empty() && resolved(flags.save) == resolved(flags.checkpoint))
                    throw BadFlag("--save", "it would overwrite the checkpoint; name another file");
                  return work(flags, settings);
                });
}

}  // namespace example
