// Shards, and files that are not what they should be.

#include <reel/ops/create.hpp>

#include "support.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"

namespace reel::test::tfjs {
namespace {

using io::FileError;
using namespace std::string_literals;

/// A model whose outputs are its input and the constant "w". `weights` and `paths` are those of its manifest.
std::filesystem::path with_manifest(const TemporaryFolder& folder, const std::string& weights,
                                    const std::string& paths = R"("w.bin")") {
  return folder.write("model.json", "\xef\xbb\xbf {" + graph(node("w", "Const")) +
                                        R"(, "weightsManifest": [{"paths": [)" + paths +
                                        R"(], "weights": [)" + weights + "]}]}");
}

std::string entry(const std::string& shape, const std::string& rest = R"("dtype": "float32")") {
  return R"({"name": "w", "shape": )" + shape + ", " + rest + "}";
}

Tensor constant_of(const std::filesystem::path& path) {
  return io::load_tfjs(path)(std::vector{ones({1})})[1];
}

TEST_CASE("weights are decoded from one stream of shards", "[tfjs]") {
  const TemporaryFolder folder;
  const auto decoded = [&](const std::string& dtype, const std::string& quantization) {
    return constant_of(with_manifest(
        folder, entry("[2]", R"("dtype": ")" + dtype + R"(", "quantization": {)" + quantization + "}")));
  };
  folder.write("w.bin", "\x01\xff");
  CHECK_FINE(difference(decoded("float32", R"("dtype": "uint8", "min": -1, "scale": 0.5)"), {2},
                        {-0.5, 126.5}, exact));
  CHECK_FINE(
      difference(decoded("int32", R"("dtype": "uint8", "min": -1, "scale": 0.5)"), {2}, {0, 127}, exact));
  folder.write("w.bin", "\x00\x3c\x00\xc0"s);
  CHECK_FINE(difference(decoded("float32", R"("dtype": "uint16", "min": 1, "scale": 2)"), {2}, {30721, 98305},
                        exact));
  CHECK_FINE(difference(decoded("float32", R"("dtype": "float16")"), {2}, {1, -2}, exact));
  CHECK_REFUSED(FileError, "weight 'w': scale is missing",
                decoded("float32", R"("dtype": "uint16", "min": 1)"));
  CHECK_REFUSED(FileError, "int32 cannot be quantized as float16", decoded("int32", R"("dtype": "float16")"));

  // A string, a weight that starts unaligned and spans an empty shard, and an optimizer's weight of its name.
  std::filesystem::create_directory(folder / "parts");
  folder.write("a", "\x01\0\0\0s\x07\0"s);
  folder.write("b", "");
  folder.write("parts/c", "\0\0\1"s);
  const auto path =
      with_manifest(folder,
                    R"({"name": "s", "shape": [], "dtype": "string"},)" + entry("[]", R"("dtype": "int32")") +
                        "," + entry("[1]", R"("dtype": "bool", "group": "optimizer")"),
                    R"("./a", "parts/../b", "parts/c")");
  CHECK(constant_of(path).item<int>() == 7);
  io::save_tfjs(folder / "copy.json", io::load_tfjs(path));
  CHECK(constant_of(folder / "copy.json").item<int>() == 7);
}

TEST_CASE("a shard must lie in the model's folder", "[tfjs]") {
  const TemporaryFolder folder;
  const TemporaryFolder other;
  const std::string outside = other.write("w.bin", "1234").generic_string();
  const auto load = [&](const std::string& name) {
    return io::load_tfjs(with_manifest(folder, entry("[1]"), '"' + name + '"'));
  };
  CHECK_REFUSED(FileError, "model.json: the shard path '" + outside + "' is absolute", load(outside));
  CHECK_REFUSED(FileError, "is absolute", load("file://" + outside));
  CHECK_REFUSED(FileError, "is absolute", load(R"(C:\\w.bin)"));
  CHECK_REFUSED(FileError, "leaves the model's folder",
                load("a/../../" + other.path().filename().string() + "/w.bin"));
  CHECK_REFUSED(FileError, "no valid path", load(R"(w.bin\u0000)"));
  CHECK_REFUSED(FileError, "w.bin: cannot open", load("w.bin"));
  CHECK_REFUSED(FileError, "it is a folder", load("."));
  if (!make_link(outside, folder / "w.bin")) return;
  CHECK_REFUSED(FileError, "through a symbolic link", load("w.bin"));

  // A cache that links the model too.
  make_link(other.write("blob", folder.read("model.json")), folder / "cached.json");
  CHECK(constant_of(folder / "cached.json").size() == 1);
}

TEST_CASE("a manifest must fit its shards", "[tfjs]") {
  const TemporaryFolder folder;
  folder.write("w.bin", "12345678");
  const auto load = [&](const std::string& weights) { return io::load_tfjs(with_manifest(folder, weights)); };
  CHECK_REFUSED(FileError, "weight 'w': a shard is truncated: 12 more bytes are needed, and w.bin has only 8",
                load(entry("[3]")));
  const std::string bytes = R"("dtype": "int32", "quantization": {"dtype": "uint8", "min": 0, "scale": 1})";
  CHECK_FINE(
      difference(constant_of(with_manifest(folder, entry("[3]", bytes))), {3}, {'1', '2', '3'}, exact));
  CHECK_REFUSED(FileError, "w.bin has the size of unquantized ones", load(entry("[2]", bytes)));
  CHECK_REFUSED(FileError, "truncated", load(entry("[1000000000, 1000000]")));
  CHECK_REFUSED(FileError, "truncated", load(entry("[1]", R"("dtype": "string")")));
  CHECK_REFUSED(FileError, "impossible shape", load(entry("[2147483647, 2147483647, 4]")));
  CHECK_REFUSED(FileError, "impossible shape", load(entry("[-2]")));
  CHECK_REFUSED(FileError, "overflow", load(entry("[18446744073709551615]")));
  CHECK_REFUSED(FileError, "shape must be an integer, not 1.5", load(entry("[1.5]")));
  CHECK_REFUSED(FileError, "at most 8 axes", load(entry("[1, 1, 1, 1, 1, 1, 1, 1, 2]")));
  CHECK_REFUSED(FileError, "dtype cannot be 'float8'", load(entry("[2]", R"("dtype": "float8")")));
  CHECK_REFUSED(FileError, "two weights are named 'w'", load(entry("[]") + "," + entry("[]")));
  CHECK_REFUSED(FileError, "listed twice",
                io::load_tfjs(with_manifest(folder, entry("[4]"), R"("w.bin", "./w.bin")")));
  folder.write("w.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8\n");
  CHECK_REFUSED(FileError, "w.bin: it is not a weight shard but a Git LFS pointer", load(entry("[2]")));
  folder.write("w.bin", "<html><body>Not found</body></html>");
  CHECK_REFUSED(FileError, "w.bin: it is not a weight shard but a web page", load(entry("[2]")));
}

TEST_CASE("what is no model.json is refused", "[tfjs]") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& text, const io::Limits& limits = {}) {
    return io::load_tfjs(folder.write("model.json", text), {.limits = limits});
  };
  CHECK_REFUSED(FileError, "model.json: the file is empty", load(""));
  CHECK_REFUSED(FileError, "a Git LFS pointer", load("version https://git-lfs.github.com/spec/v1\n"));
  CHECK_REFUSED(FileError, "pickle", load("\x80\x04\x95"));
  CHECK_REFUSED(FileError, "truncated, or not valid JSON", load(R"({"modelTopology": {"node": [)"));
  CHECK_REFUSED(FileError, "it has no modelTopology", load(R"({"name": "a package"})"));
  CHECK_REFUSED(FileError, "class_name is missing", load(R"({"modelTopology": {}})"));
  CHECK_REFUSED(FileError, "max_nesting", load(R"({"a": )" + std::string(100'000, '[')));
  CHECK_REFUSED(FileError, "max_header_bytes", load("{" + graph("") + "}", {.max_header_bytes = 10}));
}

TEST_CASE("a broken graph is refused at load", "[tfjs]") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& nodes) {
    return io::load_tfjs(write_model(folder, graph(nodes)));
  };
  CHECK_REFUSED(FileError,
                "does not support: Custom, Merge (control flow), NextIteration (control flow), fused Mish",
                load(node("m", "Merge", "x next") + node("next", "NextIteration", "m") +
                     node("a", "Custom", "m") + node("b", "Custom", "a") +
                     node("c", "_FusedMatMul", "b b", R"("fused_ops": {"list": {"s": ["TWlzaA=="]}})")));
  CHECK_REFUSED(FileError, "has a cycle through node",
                load(node("a", "Add", "x b") + node("b", "Neg", "a") + node("y", "Neg", "b")));
  CHECK_REFUSED(FileError, "has a cycle through node 'a'", load(node("a", "Add", "x a")));
  CHECK_REFUSED(FileError, "node 'a' (Neg): the graph has no node 'b'", load(node("a", "Neg", "b")));
  CHECK_REFUSED(FileError, "two nodes are named 'x'", load(node("x", "Neg", "x")));
  CHECK_REFUSED(FileError, "node 'a' (Add): it has 1 inputs; expected 2", load(node("a", "Add", "x")));
  CHECK_REFUSED(FileError, "node 'w' (Const): the weights lack its value", load(node("w", "Const")));
  CHECK_REFUSED(FileError, "padding cannot be 'FULL'",
                load(node("a", "Conv2D", "x x", R"("padding": {"s": "RlVMTA=="})")));

  // A long chain takes no stack.
  std::string chain = node("0", "Neg", "x");
  for (int i = 1; i < 3000; ++i) chain += node(std::to_string(i), "Neg", std::to_string(i - 1));
  CHECK(load(chain)(tensor(2.F)).item<float>() == 2);
}

TEST_CASE("a broken layers-model is refused at load", "[tfjs]") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& layers) {
    return io::load_tfjs(write_model(folder, sequential(layers), {{"d/kernel", ones({2, 3})}}));
  };
  const std::string wrapped = R"("layer": )" + layer("Attention", "inner").substr(1);
  CHECK_REFUSED(FileError, "does not support: Attention, Lambda, the activation sparsemax",
                load(layer("Lambda", "a") + layer("TimeDistributed", "b", wrapped) +
                     layer("Activation", "c", R"("activation": "sparsemax")")));
  CHECK_REFUSED(FileError, "layer 'd' (Dense): the weights lack 'd/bias'",
                load(layer("Dense", "d", R"("units": 3)")));
  CHECK_REFUSED(FileError, "'d/kernel' has shape [2, 3]; expected [-1, 4]",
                load(layer("Dense", "d", R"("units": 4)")));
  CHECK_REFUSED(FileError, "units must be a number, not \"many\"",
                load(layer("Dense", "d", R"("units": "many")")));
  CHECK_REFUSED(FileError, "pool_size is [0, 2]", load(layer("MaxPooling2D", "p", R"("pool_size": [0, 2])")));

  const auto connected = [&](const std::string& reference) {
    return io::load_tfjs(write_model(
        folder, R"("modelTopology": {"class_name": "Model", "config": {"layers": [
        {"class_name": "InputLayer", "name": "in"}, {"class_name": "Add", "name": "sum", "inbound_nodes": [[["in", 0, 0], )" +
                    reference +
                    R"(]]}], "input_layers": [["in", 0, 0]], "output_layers": [["sum", 0, 0]]}})"));
  };
  CHECK(connected(R"(["in", 0, 0, {}])")(ones({1, 1})).item<float>() == 2);
  CHECK_REFUSED(FileError, "a cycle through layer 'sum'", connected(R"(["sum", 0, 0])"));
  CHECK_REFUSED(FileError, "Add with a mask argument", connected(R"(["in", 0, 0, {"mask": ["in", 0, 0]}])"));
  CHECK_REFUSED(FileError, "no layer 'other'", connected(R"(["other", 0, 0])"));
  CHECK_REFUSED(FileError, "has no call 1", connected(R"(["in", 1, 0])"));
}

}  // namespace
}  // namespace reel::test::tfjs
