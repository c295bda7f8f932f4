// Export to ONNX, checked by loading the file again.

#include <reel/detail/platform.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/record.hpp"
#include "support/temporary_folder.hpp"
#include "support/trial.hpp"

namespace reel::test {
namespace {

/// Leaves a file with its inputs and outputs where test/onnx/against_runtime.py looks for them, if that is
/// running.
void keep_export(const std::filesystem::path& model, const NamedTensors& inputs, const Tensor& output) {
  static int count = 0;
  const auto kept = detail::platform::environment("REEL_KEEP_EXPORTS");
  if (!kept) return;
  const std::filesystem::path folder =
      std::filesystem::path(*kept) / (std::to_string(count++) + "-" + model.stem().string());
  std::filesystem::create_directories(folder);
  std::filesystem::copy(model, folder / "model.onnx");
  io::save(folder / "input.safetensors", inputs);
  io::save(folder / "expected.safetensors", {{"0", output}});
}

TEST_CASE("each op is exported to what gives its results, or is refused by name", "[onnx][ops]") {
  const TemporaryFolder folder;
  int exported = 0;
  for (const Record& record : all_records()) {
    const std::filesystem::path path = folder / (record.name + ".onnx");
    for (std::size_t i = 0; i < record.cases.size(); ++i) {
      const Case& tested = record.cases[i];
      const std::vector<Tensor> x = Trial::draw_inputs(tested, cpu());
      // The cases of extreme values, which a formula of several nodes need not meet, are those that are
      // given.
      const auto is_ordinary = [](const Input& input) {
        return input.values.empty() && input.shape.product() > 0 && input.shape.product() < 2000 &&
               input.high - input.low < 300 && input.high < 300;
      };
      if (x.empty() || !std::ranges::all_of(tested.inputs, is_ordinary) ||
          record.family == "Random numbers" || record.name == "dropout")
        continue;
      INFO(record.name << ", case " << i);
      try {
        io::save_onnx(path, tested.op, x, {.free_batch = false});
      } catch (const InvalidArgument& error) {
        const std::string message = error.what();
        INFO(message);
        CHECK((message.find("ONNX cannot express") != std::string::npos ||
               message.find("on the host") != std::string::npos ||
               message.find("complex64") != std::string::npos));
        continue;
      }
      const io::OnnxModel model = io::load_onnx(path);
      const Tensor expected = tested.op(x);
      CHECK_NOTHROW([&] { CHECK_FINE(difference(model(x).at(0), expected, {1e-4, 1e-5})); }());
      NamedTensors named;
      for (const io::OnnxInput& input : model.inputs()) named.emplace(input.name, x[named.size()]);
      keep_export(path, named, expected);
      ++exported;
    }
  }
  CHECK(exported > 800);
}

/// Exports `f` at one batch size, and tries the file at others.
template <class F>
io::OnnxModel check_export(const F& f, const std::function<Tensor(std::int64_t batch)>& draw) {
  const TemporaryFolder folder;
  io::save_onnx(folder / "network.onnx", f, draw(1));
  io::OnnxModel loaded = io::load_onnx(folder / "network.onnx");
  for (const std::int64_t batch : {1, 7}) {
    const Tensor x = draw(batch);
    CHECK_FINE(difference(loaded(x), f(x), {1e-4, 1e-5}));
    keep_export(folder / "network.onnx", {{"input", x}}, f(x));
  }
  CHECK(loaded.inputs().at(0).shape.value_or(Shape{0})[0] == -1);
  return loaded;
}

auto normal_samples(const Shape& shape) {
  return [=](std::int64_t batch) { return random_normal(Shape{batch}.concat(shape)); };
}

TEST_CASE("networks are exported with a free batch size, and their weights' names and layouts", "[onnx]") {
  const nn::Sequential convolutional(nn::Conv2d(3, 4, 3, {.padding = 1}), nn::BatchNorm(4), nn::Relu(),
                                     nn::MaxPool2d(2), nn::Conv2d(4, 4, 3, {.strides = 2, .groups = 2}),
                                     nn::Flatten(), nn::Dropout(0.5), nn::Linear(4, 5));
  convolutional(random_normal({4, 8, 8, 3}), nn::training);
  const io::OnnxModel loaded = check_export(convolutional, normal_samples({8, 8, 3}));
  CHECK(loaded.parameters().size() == convolutional.parameters().size());
  for (const auto& [name, weight] : loaded.state())
    CHECK_FINE(difference(weight, convolutional.state().at(name), exact));
  CHECK(std::ranges::count_if(loaded.values(),
                              [](const std::string& name) { return name.starts_with("/Transpose"); }) == 2);
  check_export([&](const Tensor& x) { return loaded(x) * 2; }, normal_samples({8, 8, 3}));

  const nn::Sequential transformer(
      nn::Embedding(11, 8),
      nn::TransformerBlock(8, 2, {.hidden = 16, .activation = Activation::gelu(), .causal = true}),
      nn::Linear(8, 11));
  check_export(transformer, [](std::int64_t batch) { return random_uniform_int({batch, 5}, 0, 11); });
  // The first query sees no key.
  const nn::MultiHeadAttention attend(4, 2, {.causal = true});
  const nn::Sequential grouped(nn::GroupNorm(2, 4), nn::Silu());
  check_export([&](const Tensor& x) { return grouped(attend(x, arange(5) > 0)); }, normal_samples({5, 4}));
  const nn::Lstm lstm(3, 4, {.layers = 2, .bidirectional = true});
  const nn::Gru gru(8, 2);
  check_export([&](const Tensor& x) { return gru(lstm(x).y).y; }, normal_samples({6, 3}));
}

TEST_CASE("constants that follow the batch size are computed in the exported model", "[onnx]") {
  const auto gate = fuse([](const Tensor& x) { return where(x > 0, tanh(x), x * x); });
  check_export(
      [&](const Tensor& x) {
        return gate(x) + expand_dims(arange(3, 3 + 2 * x.shape(0), 2), 1) * (x.shape(0) + 1);
      },
      normal_samples({2}));
  check_export([](const Tensor& x) { return grad([](const Tensor& q) { return sum(square(tanh(q))); })(x); },
               normal_samples({2}));
  check_export([](const Tensor& x) { return flip(concat({x, zeros_like(x)}), 0); }, normal_samples({2}));
}

TEST_CASE("what an export would freeze or lose is refused, and leaves the old file", "[onnx]") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("model.onnx", "old");
  const auto save = [&](const std::function<Tensor(const Tensor&)>& f,
                        const io::OnnxExportOptions& options = {}) {
    io::save_onnx(path, f, ones({4, 2}), options);
  };
  const Variable count(zeros({}), {"count"});
  CHECK_REFUSED(InvalidArgument, "save_onnx: ONNX cannot express left_shift, scan of products",
                save([](const Tensor& x) { return cumprod(x) + left_shift(cast(x, DType::int32), 1); }));
  CHECK_REFUSED(InvalidArgument, "reads the result of `sum`, float32 [], on the host",
                save([](const Tensor& x) { return x * sum(x).item<float>(); }));
  CHECK_REFUSED(InvalidArgument, "depends on chance",
                save([](const Tensor& x) { return x * random_normal({}).item<float>(); }));
  CHECK_REFUSED(InvalidArgument, "writes to variable 'count'",
                save([&](const Tensor& x) { return count.assign(sum(x)), x; }));
  CHECK_REFUSED(InvalidArgument, "runs other ops at other batch sizes",
                save([](const Tensor& x) { return x.shape(0) > 2 ? x : -x; }));
  CHECK_REFUSED(InvalidArgument, "in a straight line",
                save([](const Tensor& x) { return x * (x.shape(0) * x.shape(0)); }));
  CHECK_REFUSED(InvalidArgument, "at a batch size of 2, which .free_batch = false",
                save([](const Tensor& x) { return reshape(x, {8}); }));
  CHECK_REFUSED(InvalidArgument, "'x' is empty, or given twice",
                save(identity, {.inputs = {"x"}, .outputs = {"x"}}));
  CHECK(folder.read("model.onnx") == "old");
}

TEST_CASE("a module on Vulkan is exported", "[onnx][vulkan]") {
  const DeviceScope scope(vulkan_test_devices().front());
  check_export(nn::Sequential(nn::Linear(3, 4), nn::Relu()), normal_samples({3}));
}

}  // namespace
}  // namespace reel::test
