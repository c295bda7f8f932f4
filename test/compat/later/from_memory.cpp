#include <cstddef>
#include <fstream>
#include <iterator>
#include <span>
#include <string>

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "calls.hpp"

namespace {

std::string whole_file(const compat::fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

COMPAT_CALLS(from_memory) {
  namespace io = reel::io;
  using compat::has;
  const reel::Tensor x = reel::tensor({{1.F, 2.F}});
  const auto saved = [&](const char* name) {
    io::save(folder / name, {{"x", x}});
    return whole_file(folder / name);
  };
  EXPECT(has(io::load(bytes_of(saved("x.npz"))).at("x"), {1, 2}));
  EXPECT(io::load_contents(bytes_of(saved("x.npy"))).stored_dtypes.at("") == "float32");
  EXPECT(has(io::load_safetensors(bytes_of(saved("x.safetensors"))).tensors.at("x"), {1, 2}));
  EXPECT(has(io::load_npy(bytes_of(saved("x.npy"))), {1, 2}));
  EXPECT(has(io::load_npz(bytes_of(saved("x.npz")), {.device = reel::cpu()}).at("x"), {1, 2}));
  EXPECT(has(io::load_idx(bytes_of({0, 0, 8, 1, 0, 0, 0, 2, 5, 6})), {5, 6}));
  EXPECT(has(io::load_csv(bytes_of("a,b\n1,2\n")).matrix({"b"}), {2}));

  reel::nn::Sequential model(reel::nn::Linear(2, 3));
  reel::nn::Sequential other(reel::nn::Linear(2, 3));
  io::save_checkpoint(folder / "run.safetensors", {.model = &model});
  io::load_checkpoint(bytes_of(whole_file(folder / "run.safetensors")), {.model = &other});
  EXPECT(has(other(x), model(x).to_vector<double>()));

  io::save_tfjs(folder / "tfjs" / "model.json", model, x);
  for (const compat::fs::path& path : compat::fs::directory_iterator(folder / "tfjs")) {
    if (path.extension() != ".bin") continue;
    const std::string shard = whole_file(path);
    const io::TfjsShards shards{{path.filename().string(), bytes_of(shard)}};
    const io::TfjsModel loaded = io::load_tfjs(bytes_of(whole_file(folder / "tfjs" / "model.json")), shards);
    EXPECT(has(loaded(x), model(x).to_vector<double>()) && !loaded.is_stateful());
  }
}

}  // namespace
