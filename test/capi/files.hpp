#pragma once

#include <filesystem>

#include <reel/io.hpp>
#include <reel/reel.hpp>

namespace reel::test {

/// Writes an untrained network as xor.onnx and as tfjs/model.json, and what it is to learn as xor.npz.
inline void write_xor_files(const std::filesystem::path& folder) {
  const Tensor x = tensor({{0.F, 0.F}, {0.F, 1.F}, {1.F, 0.F}, {1.F, 1.F}});
  const nn::Sequential model(nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 2));
  io::save_onnx(folder / "xor.onnx", model, x);
  io::save_tfjs(folder / "tfjs" / "model.json", model, x);
  io::save(folder / "xor.npz", {{"x", x}, {"y", tensor({0, 1, 1, 0})}});
}

}  // namespace reel::test
