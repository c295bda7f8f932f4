// What is saved is loaded again here. With REEL_TEST_KEEP set it also goes to that folder, where
// check_saved.js loads it in TensorFlow.js.

#include <cstdlib>

#include <reel/io/tensor_file.hpp>
#include <reel/nn.hpp>
#include <reel/ops.hpp>

#include "support.hpp"
#include "support/catch.hpp"

namespace reel::test::tfjs {
namespace {

namespace fs = std::filesystem;
using namespace nn;  // NOLINT(google-build-using-namespace)

/// Checks that the model which `save` writes turns `inputs` into `outputs`.
void check_saved(const std::string& name, const std::function<void(const fs::path&)>& save,
                 const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
  INFO(name);
  const TemporaryFolder scratch;
  const char* keep = std::getenv("REEL_TEST_KEEP");  // NOLINT(concurrency-mt-unsafe)
  const fs::path folder = (keep != nullptr ? keep : scratch.path()) / name;
  save(folder / "model.json");
  const io::TfjsModel loaded = io::load_tfjs(folder / "model.json");
  const std::vector<Tensor> got = loaded(inputs);
  NamedTensors numbers;
  for (std::size_t i = 0; i < inputs.size(); ++i) numbers["in/" + loaded.inputs()[i].name] = inputs[i];
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    CHECK_FINE(difference(got.at(i), outputs[i], {1e-4, 1e-5}));
    numbers["out/" + std::to_string(i)] = outputs[i];
  }
  io::save(folder / "numbers.safetensors", numbers);
}

/// With `other`, the model is saved for any size and checked on that input.
void check_export(const std::string& name, Sequential model, const Tensor& example,
                  const Tensor& other = {}) {
  NamedTensors state = model.state();
  for (auto& [key, value] : state)
    value = random_uniform(value.shape(), key.ends_with("_var") ? 0.2 : -0.8, 0.8);
  model.load_state(state);
  const Tensor x = other.defined() ? other : example;
  check_saved(name, [&](const fs::path& path) { io::save_tfjs(path, model, example, {other.defined()}); },
              {x}, {model(x)});
}

TEST_CASE("a fine-tuned model is saved with its new weights", "[tfjs]") {
  for (const std::string name : {"nested", "images", "sequences"}) {
    const io::TfjsModel model = io::load_tfjs(case_path(name));
    const std::vector<Tensor> inputs = case_inputs(name, model);
    const auto loss = [&] {
      Tensor total = tensor(0.F);
      for (const Tensor& y : model(inputs)) total += mean(square(y));
      return total;
    };
    const auto before = Sgd(model.parameters(), {.learning_rate = 0.01}).minimize(loss).item<float>();
    CHECK(loss().item<float>() < before);
    check_saved(name, [&](const fs::path& path) { io::save_tfjs(path, model); }, inputs, model(inputs));
  }
}

TEST_CASE("saving again replaces the model whole, and leaves other files", "[tfjs]") {
  const TemporaryFolder folder;
  const fs::path path =
      write_model(folder, graph(node("w", "Const") + node("y", "Mul", "x w")), {{"w", tensor({2.F})}});
  const io::TfjsModel model = io::load_tfjs(path);
  const auto files = [&] { return std::distance(fs::directory_iterator(folder.path()), {}); };
  for (const float value : {3.F, 4.F, 4.F}) {
    model.parameters()[0].assign(tensor({value}));
    io::save_tfjs(path, model);
    CHECK(io::load_tfjs(path)(ones({1})).item<float>() == value);
    CHECK(files() == 3);
  }
  CHECK(folder.read("weights.bin").size() == 4);
  CHECK_REFUSED(io::FileError, "cannot", io::save_tfjs(folder / "weights.bin/model.json", model));
  CHECK(files() == 3);
}

TEST_CASE("a Sequential of standard layers is saved as a layers-model", "[tfjs]") {
  seed(1);
  const Tensor vectors = random_normal({2, 3});
  const Tensor lines = random_normal({2, 9, 2});
  const Tensor images = random_normal({2, 8, 7, 2});
  const Tensor volumes = random_normal({1, 4, 5, 4, 2});
  const Padding same = Padding::same();
  check_export("mlp",
               Sequential(Flatten(), Linear(3, 4), Prelu(4), Dropout(),
                          Sequential(Linear(4, 3, {.bias = false}), LayerNorm(3)), Identity(), LeakyRelu(),
                          LogSoftmax(1)),
               vectors);
  check_export("rectifiers", Sequential(Elu(), Gelu(), Selu(), Silu(), Mish(), Relu(), Relu6()), vectors * 3);
  check_export("squashers", Sequential(HardSigmoid(), LogSigmoid(), Tanh(), Sigmoid(), Softplus(), Softmax()),
               vectors * 3);
  check_export(
      "cnn",
      Sequential(Conv2d(2, 3, 3, {.padding = 1}), BatchNorm(3), MaxPool2d(3, {.strides = 2, .padding = 1}),
                 Conv2d(3, 2, {3, 2}, {.strides = 2, .padding = 1, .bias = false}), Prelu(),
                 Dropout(0.1, {.whole_channels = true}), Flatten(), Linear(12, 2)),
      images);
  check_export("depthwise",
               Sequential(DepthwiseConv2d(2, 3, {.strides = 2, .padding = 1, .multiplier = 2}),
                          Conv2d(4, 4, 2, {.padding = same, .groups = 4}), SeparableConv2d(4, 3, 2),
                          AvgPool2d(2, {.padding = 1}), BatchNorm(3, {.affine = false}), LayerNorm({2, 3}),
                          GlobalAvgPool()),
               images);
  check_export("decoder",
               Sequential(AvgPool2d(3, {.strides = 2, .padding = 1, .count_padding = false}),
                          ConvTranspose2d(2, 3, 4, {.strides = 2, .padding = 1}), Upsample({1, 2}), Prelu(3),
                          ConvTranspose2d(3, 2, {2, 3}, {.strides = 2}),
                          ConvTranspose2d(2, 2, 2, {.strides = {1, 2}, .padding = same}),
                          Conv2d(2, 1, 2, {.dilations = 2})),
               images, random_normal({1, 5, 4, 2}));
  check_export("cropped",
               Sequential(ConvTranspose2d(2, 1, 3, {.strides = 2, .padding = 1, .output_padding = 1}),
                          ConvTranspose2d(1, 1, {1, 3}, {.strides = 2})),
               images);
  check_export("signal",
               Sequential(Conv1d(2, 3, 3, {.padding = Padding::asymmetric(2, 0)}),
                          SeparableConv1d(3, 2, 2, {.padding = 1}), MaxPool1d(2),
                          ConvTranspose1d(2, 2, 3, {.strides = 2, .padding = 1}), Upsample(2), AvgPool1d(3),
                          Flatten(), Linear(12, 1)),
               lines);
  check_export("volume",
               Sequential(Conv3d(2, 2, 3, {.padding = 1}), MaxPool3d(2),
                          ConvTranspose3d(2, 1, 2, {.strides = 2}), AvgPool3d(2), GlobalMaxPool()),
               volumes);
  check_export("text", Sequential(Embedding(5, 3), DepthwiseConv1d(3, 2), GlobalMaxPool(), Flatten()),
               tensor({{1, 4}}), tensor({{0, 4, 2}, {3, 3, 1}}));
}

TEST_CASE("a layer that TensorFlow.js lacks is refused by its position", "[tfjs]") {
  const TemporaryFolder folder;
  const auto save = [&](const Sequential& model, bool any_size = false) {
    io::save_tfjs(folder / "model.json", model, ones({1, 4, 4, 4}), {any_size});
  };
  CHECK_REFUSED(InvalidArgument, "save_tfjs: layer 1: layer 0: it is not one of the standard layers",
                save(Sequential(Relu(), Sequential([](const Tensor& x) { return x; }, Relu()))));
  CHECK_REFUSED(InvalidArgument, "layer 0: TensorFlow.js has no groups",
                save(Sequential(Conv2d(4, 4, 1, {.groups = 2}))));
  CHECK_REFUSED(InvalidArgument, "only along the last axis", save(Sequential(Softmax(1))));
  CHECK_REFUSED(InvalidArgument, "any_size", save(Sequential(Flatten()), true));
  CHECK(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace reel::test::tfjs
