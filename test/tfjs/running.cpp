// Loaded models: their answers, and how they behave as modules.

#include <algorithm>

#include <reel/default_device.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/nn/optimizers.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/ops.hpp>
#include <reel/profiler.hpp>

#include "support.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test::tfjs {
namespace {

constexpr Tolerance close{1e-4, 1e-5};

void check_answers(const Device& device) {
  for (const std::string name : {"vectors", "images", "sequences", "masks", "sequential", "nested", "ops"}) {
    io::TfjsModel model = io::load_tfjs(case_path(name));
    model.to(device);
    const NamedTensors expected = case_numbers(name, "out/");
    const std::vector<Tensor> outputs = model(case_inputs(name, model, device));
    REQUIRE(outputs.size() == expected.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      INFO(name << ": " << model.outputs()[i]);
      CHECK(outputs[i].device() == device);
      CHECK(outputs[i].dtype() == expected.at(std::to_string(i)).dtype());
      CHECK_FINE(difference(outputs[i], expected.at(std::to_string(i)), close));
    }
  }
}

void check_gradients(const Device& device) {
  const io::TfjsModel model = io::load_tfjs(case_path("nested"), {.device = device});
  const std::vector<Variable> parameters = model.parameters();
  const NamedTensors expected = case_numbers("nested", "grad/");
  REQUIRE(parameters.size() == expected.size());
  GradientTape tape;
  const std::vector<Tensor> outputs = model(case_inputs("nested", model, device));
  const std::vector<Tensor> gradients =
      tape.gradients(mean(square(outputs[0])) + mean(square(outputs[1])), parameters);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    CHECK_FINE(difference(gradients[i], expected.at(parameters[i].name()), close));
}

/// `reshape(x * scale, [batch, -1])` with the batch size read from `x`, times a matrix, and a batch norm.
io::TfjsModel small_graph(const TemporaryFolder& folder, const io::TfjsOptions& options = {}) {
  const std::string nodes =
      node("scale", "Const") + node("zero", "Const") + node("rest", "Const") + node("w", "Const") +
      node("gamma", "Const") + node("beta", "Const") + node("mean", "Const") + node("variance", "Const") +
      node("scaled", "Mul", "x scale") + node("shape", "Shape", "scaled") +
      node("batch", "GatherV2", "shape zero zero") + node("sizes", "Pack", "batch rest") +
      node("rows", "Reshape", "scaled sizes") + node("w/read", "Identity", "w") +
      node("product", "MatMul", "rows:0 w/read ^sizes") +
      node("y", "FusedBatchNormV3", "product gamma beta mean variance", R"("epsilon": {"f": 1})");
  return io::load_tfjs(write_model(folder, graph(nodes),
                                   {{"scale", tensor(2.F)},
                                    {"zero", tensor(0)},
                                    {"rest", tensor(-1)},
                                    {"w", tensor({{1.F}, {3.F}})},
                                    {"gamma", tensor({4.F})},
                                    {"beta", tensor({1.F})},
                                    {"mean", tensor({2.F})},
                                    {"variance", tensor({3.F})}}),
                       options);
}

TEST_CASE("every layer class and graph op gives the answer of TensorFlow.js", "[tfjs]") {
  check_answers(cpu());
}

TEST_CASE("nested and shared layers have the gradients of TensorFlow.js", "[tfjs]") {
  check_gradients(cpu());
}

TEST_CASE("loaded models run and learn on Vulkan", "[tfjs][vulkan][long]") {
  for (const Device& device : vulkan_test_devices()) {
    check_answers(device);
    check_gradients(device);
    break;  // How elements are packed makes no difference to a model.
  }
}

TEST_CASE("shape arithmetic does not wait for a GPU", "[tfjs][vulkan]") {
  for (const Device& device : vulkan_test_devices()) {
    const TemporaryFolder folder;
    const io::TfjsModel model = small_graph(folder, {.device = device});
    const Tensor x = ones({3, 1, 2}, {.device = device});
    model(x);
    device.synchronize();
    const DeviceStats before = device.stats();
    const Tensor y = model(x);
    CHECK(device.stats().waits == before.waits);
    CHECK(device.stats().fallbacks == before.fallbacks);
    CHECK_FINE(difference(y, {3, 1}, {13, 13, 13}));
  }
}

TEST_CASE("a graph's weights are told from its other constants", "[tfjs]") {
  const TemporaryFolder folder;
  const io::TfjsModel model = small_graph(folder);
  std::string roles;
  for (const Variable& parameter : model.parameters())
    roles += parameter.name() + (parameter.trainable() ? " " : "(frozen) ");
  CHECK(roles == "beta gamma scale(frozen) w ");
  CHECK(model.state().size() == 6);

  const io::TfjsModel copy = model.clone();
  const Tensor x = tensor({{{1.F, 2.F}}});
  nn::Sgd sgd(model.parameters(), {.learning_rate = 0.5});
  CHECK(sgd.minimize([&] { return sum(model(x)); }).item<float>() == Approx(25));
  CHECK_FINE(difference(model.state().at("w"), {2, 1}, {-1, -1}));
  CHECK_FINE(difference(model.state().at("scale"), Shape(), {2}));
  CHECK_FINE(difference(copy(x), {1, 1}, {25}));
}

TEST_CASE("outputs cut a model short of what cannot run", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string nodes = node("halves", "Unpack", "x") + node("y", "Custom", "halves");
  const io::TfjsModel cut = io::load_tfjs(write_model(folder, graph(nodes)), {.outputs = {"halves:1"}});
  CHECK_FINE(difference(cut(tensor({3.F, 4.F})), Shape(), {4}));

  const auto path = write_model(folder, sequential(layer("ReLU", "features") + layer("Lambda", "head")));
  const nn::Sequential tuned(io::load_tfjs(path, {.outputs = {"features"}}),
                             [](const Tensor& x) { return x + 1; });
  CHECK_FINE(difference(tuned(tensor({{-3.F, 4.F}})), {1, 2}, {1, 5}));
  CHECK_REFUSED(io::FileError, "no layer 'feature'", io::load_tfjs(path, {.outputs = {"feature"}}));
}

TEST_CASE("values are dropped at their last use, and the caller's stay", "[tfjs]") {
  const TemporaryFolder folder;
  std::string nodes = node("0", "Neg", "x");
  for (int i = 1; i < 20; ++i) nodes += node(std::to_string(i), "Softmax", std::to_string(i - 1));
  const io::TfjsModel model = io::load_tfjs(write_model(folder, graph(nodes)));
  const Tensor x = ones({1 << 14});
  model(x);  // Tracing it takes memory of its own, which is never touched.
  for (const nn::Mode mode : {nn::inference, nn::training}) {
    cpu().reset_peak_memory();
    const std::int64_t before = cpu().memory().live_bytes;
    model(x, mode);
    CHECK(cpu().memory().peak_bytes - before < (mode == nn::inference ? 4 : 3) * x.size() * 4);
  }
  CHECK(min(x).item<float>() == 1);
}

TEST_CASE("a product, its bias and its activation are one kernel", "[tfjs]") {
  const TemporaryFolder folder;
  const auto check = [&](const std::string& members, const Shape& kernel) {
    INFO(members);
    const io::TfjsModel model =
        io::load_tfjs(write_model(folder, members, {{"l/kernel", ones(kernel)}, {"l/bias", full({2}, 0.5)}}));
    const Tensor x = tensor({{{{1.F, 2.F}, {3.F, 4.F}}}});
    const Profiler profiler;
    const Tensor y = model(x);
    std::int64_t passes = 0;
    for (const KernelProfile& row : profiler.kernels()) passes += row.name == "Reshape" ? 0 : row.calls;
    CHECK(passes == 1);
    CHECK(min(y).item<float>() >= 1.5);
  };
  const std::string options = R"("units": 2, "filters": 2, "kernel_size": 1, "activation": "relu6")";
  const auto fused = [](const std::string& op) {
    return graph(node("l/kernel", "Const") + node("l/bias", "Const") +
                 node("y", op, "x l/kernel l/bias",
                      std::string(op.ends_with("MatMul") ? "" : R"("padding": {"s": "U0FNRQ=="}, )") +
                          R"("fused_ops": {"list": {"s": ["Qmlhc0FkZA==", "UmVsdTY="]}})"));
  };
  check(sequential(layer("Dense", "l", options)), {2, 2});
  check(sequential(layer("Conv2D", "l", options)), {1, 1, 2, 2});
  check(sequential(layer("DepthwiseConv2D", "l", options)), {1, 1, 2, 1});
  check(fused("_FusedMatMul"), {2, 2});
  check(fused("_FusedConv2D"), {1, 1, 2, 2});
  check(fused("FusedDepthwiseConv2dNative"), {1, 1, 2, 1});
}

TEST_CASE("a layer does not take the weight of one whose name continues its own", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string options = R"("filters": 1, "kernel_size": 1, "use_bias": false)";
  const io::TfjsModel model = io::load_tfjs(write_model(
      folder, sequential(layer("DepthwiseConv2D", "block", options) + layer("Conv2D", "block/mix", options)),
      {{"block/depthwise_kernel", full({1, 1, 1, 1}, 2)}, {"block/mix/kernel", full({1, 1, 1, 1}, 3)}}));
  CHECK(model(ones({1, 1, 1, 1})).item<float>() == 6);
}

TEST_CASE("inputs are cast, and their shapes are checked", "[tfjs]") {
  const io::TfjsModel model = io::load_tfjs(case_path("sequential"));
  CHECK(model.inputs()[0].name == "first_input");
  CHECK(model.inputs()[0].shape == Shape{-1, -1, 2});
  CHECK_FINE(difference(model(ones({3, 1, 2}, {DType::uint8})), model(ones({3, 1, 2})), exact));
  CHECK_REFUSED(InvalidArgument, "input 'first_input' has shape [1, 2]; expected [-1, -1, 2]",
                model(ones({1, 2})));
  CHECK_REFUSED(InvalidArgument, "takes 1 inputs, and was given 0", model(std::vector<Tensor>()));
  CHECK_REFUSED(InvalidArgument, "has 2 outputs", io::load_tfjs(case_path("masks"))(ones({1, 4})));
  const TemporaryFolder folder;
  CHECK_REFUSED(InvalidArgument, "node 'product' (MatMul): matmul", small_graph(folder)(ones({1, 3})));
}

TEST_CASE("training moves the statistics of the layers that are trainable", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string options = R"("momentum": 0.75, "epsilon": 0, "scale": false, "center": false)";
  const io::TfjsModel model = io::load_tfjs(
      write_model(folder,
                  sequential(layer("BatchNormalization", "frozen", options + R"(, "trainable": false)") +
                             layer("BatchNormalization", "live", options)),
                  {{"frozen/moving_mean", ones({1})},
                   {"frozen/moving_variance", ones({1})},
                   {"live/moving_mean", zeros({1})},
                   {"live/moving_variance", ones({1})}}));
  CHECK_FINE(difference(model(tensor({{3.F}, {7.F}}), nn::training), {2, 1}, {-1, 1}));
  const NamedTensors state = model.state();
  CHECK_FINE(difference(concat({state.at("frozen/moving_mean"), state.at("live/moving_mean"),
                                state.at("live/moving_variance")}),
                        {3}, {1, 1, 1.75}));
}

TEST_CASE("noise in training has the mean and variance of its definition", "[tfjs]") {
  const TemporaryFolder folder;
  seed(1);
  const Tensor x = random_normal({100, 2, 100});
  const auto variance_after = [&](const std::string& type, const std::string& options) {
    const Tensor y =
        io::load_tfjs(write_model(folder, sequential(layer(type, "noise", options))))(x, nn::training);
    CHECK(mean(y).item<float>() == Approx(0).margin(0.05));
    CHECK(mean(cast(not_equal(x, y), DType::float32)).item<float>() > 0.99);
    return variance(y).item<float>();
  };
  CHECK(variance_after("Dropout", R"("rate": 0.5, "noise_shape": [null, 1, null])") ==
        Approx(2).epsilon(0.1));
  CHECK(variance_after("SpatialDropout1D", R"("rate": 0.5)") == Approx(2).epsilon(0.1));
  CHECK(variance_after("GaussianDropout", R"("rate": 0.75)") == Approx(4).epsilon(0.1));
  CHECK(variance_after("GaussianNoise", R"("stddev": 2)") == Approx(5).epsilon(0.1));
  CHECK(variance_after("AlphaDropout", R"("rate": 0.3)") == Approx(1).epsilon(0.1));
}

TEST_CASE("random nodes draw what they are asked for", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string nodes = node("size", "Const") + node("low", "Const") + node("count", "Const") +
                            node("a", "RandomUniform", "size") + node("b", "RandomStandardNormal", "size") +
                            node("c", "TruncatedNormal", "size") +
                            node("d", "RandomUniformInt", "size low count") +
                            node("e", "Multinomial", "x count");
  seed(1);
  const std::vector<Tensor> y = io::load_tfjs(write_model(
      folder, graph(nodes), {{"size", tensor({4000})}, {"low", tensor(990)}, {"count", tensor(1000)}}))(
      std::vector{log(tensor({{0.25F, 0.75F}}))});
  const Tensor got = stack({mean(y[0]), stddev(y[1]), stddev(y[2]), mean(y[3] - 990) / 9, mean(y[4])});
  CHECK_FINE(difference(got, {5}, {0.5, 1, 0.88, 0.5, 0.75}, {0, 0.05}));
}

TEST_CASE("Step keeps integers, and Bincount counts over all axes", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string nodes = node("values", "Const") + node("size", "Const") + node("none", "Const") +
                            node("steps", "Step", "values") + node("counts", "Bincount", "values size none");
  const NamedTensors constants{
      {"values", from_values(std::vector{0, 2, 2, 1}, {2, 1, 2})}, {"size", tensor(3)}, {"none", zeros({0})}};
  const io::TfjsModel model =
      io::load_tfjs(write_model(folder, graph(nodes), constants), {.outputs = {"steps", "counts"}});
  const std::vector<Tensor> y = model(std::vector{ones({1})});
  CHECK(y[0].dtype() == DType::int32);
  CHECK_FINE(difference(y[0], {2, 1, 2}, {0, 1, 1, 1}, exact));
  CHECK_FINE(difference(y[1], {3}, {1, 1, 2}, exact));
}

TEST_CASE("a stateful layer goes on where it stopped", "[tfjs]") {
  const TemporaryFolder folder;
  io::TfjsModel model = io::load_tfjs(
      write_model(folder,
                  sequential(layer("SimpleRNN", "sum",
                                   R"("units": 1, "activation": null, "use_bias": false, "stateful": true)")),
                  {{"sum/kernel", ones({1, 1})}, {"sum/recurrent_kernel", ones({1, 1})}}));
  CHECK(model(ones({1, 3, 1})).item<float>() == 3);
  CHECK(model(ones({1, 2, 1})).item<float>() == 5);
  CHECK_REFUSED(InvalidArgument, "its state has shape [1, 1]", model(ones({2, 2, 1})));
  model.reset_states();
  CHECK(model(ones({1, 2, 1})).item<float>() == 2);
}

TEST_CASE("a GRU with reset_after is PyTorch's", "[tfjs]") {
  const nn::Gru gru(2, 3);
  const NamedTensors state = gru.state();
  // PyTorch's gates are reset, update, candidate.
  const auto gates = [&](const char* name) {
    return transpose(gather(state.at(name), tensor({3, 4, 5, 0, 1, 2, 6, 7, 8})));
  };
  const TemporaryFolder folder;
  const io::TfjsModel model = io::load_tfjs(write_model(
      folder,
      sequential(layer(
          "GRU", "gru",
          R"("units": 3, "reset_after": true, "recurrent_activation": "sigmoid", "return_sequences": true)")),
      {{"gru/gru_cell/kernel", gates("weight_ih_l0")},
       {"gru/gru_cell/recurrent_kernel", gates("weight_hh_l0")},
       {"gru/gru_cell/bias", stack({gates("bias_ih_l0"), gates("bias_hh_l0")})}}));
  const Tensor x = random_normal({2, 4, 2});
  CHECK_FINE(difference(model(x), gru(x).y, close));
}

TEST_CASE("the layers and options that only Keras has follow its definitions", "[tfjs]") {
  const TemporaryFolder folder;
  const auto run = [&](const std::string& type, const std::string& options, const Tensor& x,
                       const NamedTensors& weights = {}) {
    return io::load_tfjs(write_model(folder, sequential(layer(type, "l", options)), weights))(x);
  };
  const Tensor line = tensor({{{1.F}, {2.F}, {3.F}}});
  const NamedTensors taps{{"l/kernel", tensor({{{10.F}}, {{1.F}}})}};
  const std::string conv = R"("filters": 1, "kernel_size": [2], "use_bias": false, )";
  CHECK_FINE(difference(run("Conv1D", conv + R"("padding": "causal", "dilation_rate": [2])", line, taps),
                        {1, 3, 1}, {1, 2, 13}));
  CHECK_FINE(difference(run("DepthwiseConv1D", conv + R"("dilation_rate": 2)", line, taps), {1, 1, 1}, {13}));
  CHECK_FINE(difference(run("Conv1DTranspose", conv + R"("strides": 2, "output_padding": [1])", line, taps),
                        {1, 7, 1}, {10, 1, 20, 2, 30, 3, 0}));
  CHECK_FINE(difference(run("ZeroPadding1D", R"("padding": [2, 1])", line), {1, 6, 1}, {0, 0, 1, 2, 3, 0}));
  CHECK_FINE(difference(run("Cropping1D", R"("cropping": [1, 0])", line), {1, 2, 1}, {2, 3}));
  CHECK_FINE(difference(run("UpSampling1D", R"("size": 2)", line), {1, 6, 1}, {1, 1, 2, 2, 3, 3}));
  CHECK_FINE(difference(run("GlobalMaxPooling1D", R"("keepdims": true)", line), {1, 1, 1}, {3}));
  CHECK_FINE(
      difference(run("CenterCrop", R"("height": 1, "width": 1)", expand_dims(line)), {1, 1, 1, 1}, {2}));
  CHECK_FINE(difference(
      run("ZeroPadding3D", R"("padding": [0, 0, 1], "data_format": "channels_first")", ones({1, 1, 1, 1, 1})),
      {1, 1, 1, 1, 3}, {0, 1, 0}));
  CHECK_FINE(difference(run("ReLU", R"("max_value": 2.5, "negative_slope": 0.5, "threshold": 1.5)", line),
                        {1, 3, 1}, {-0.25, 2, 2.5}));
  const NamedTensors moving{{"l/moving_mean", tensor({0.F, 1.F})}, {"l/moving_variance", tensor({1.F, 4.F})}};
  CHECK_FINE(
      difference(run("BatchNormalization", R"("axis": [1], "epsilon": 0, "scale": false, "center": false)",
                     full({1, 2, 2}, 5), moving),
                 {1, 2, 2}, {5, 5, 2, 2}));
  CHECK_FINE(difference(run("Resizing", R"("height": 1, "width": 2)", expand_dims(line)), {1, 1, 2, 1},
                        {1.25, 2.75}));
  const Tensor volume = reshape(line, {1, 1, 1, 3, 1});
  CHECK_FINE(difference(run("Cropping3D", R"("cropping": [0, 0, [1, 0]])", volume), {1, 1, 1, 2, 1}, {2, 3}));
  CHECK_FINE(
      difference(run("UpSampling3D", R"("size": [2, 1, 1])", volume), {1, 2, 1, 3, 1}, {1, 2, 3, 1, 2, 3}));
  CHECK_FINE(difference(run("GlobalAveragePooling3D", "", volume), {1, 1}, {2}));
  CHECK_FINE(difference(run("GlobalMaxPooling3D", "", volume), {1, 1}, {3}));
  const NamedTensors two_steps{{"l/depthwise_kernel", taps.at("l/kernel")},
                               {"l/pointwise_kernel", full({1, 1, 1}, 2)}};
  CHECK_FINE(
      difference(run("SeparableConv1D", conv + R"("strides": 1)", line, two_steps), {1, 2, 1}, {24, 46}));
  CHECK_FINE(difference(run("ELU", R"("alpha": 2)", tensor({{-30.F, 1.F}})), {1, 2}, {-2, 1}));
  CHECK_FINE(
      difference(run("Activation", R"("activation": "hard_swish")", line), {1, 3, 1}, {2. / 3, 5. / 3, 3}));
  CHECK_FINE(difference(run("Activation", R"("activation": "gelu_new")", line), {1, 3, 1},
                        {0.841192, 1.954598, 2.996363}));
}

TEST_CASE("the first and the latest Keras are both read", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string dense =
      layer("Dense", "dense", R"("units": 1, "activation": "hard_sigmoid", "use_bias": false)");
  const std::string oldest =
      R"("modelTopology": {"class_name": "Sequential", "config": [)" + dense.substr(1) + "]}";
  CHECK(io::load_tfjs(write_model(folder, oldest, {{"dense/kernel:0", ones({1, 1})}}))(ones({1, 1}))
            .item<float>() == Approx(0.7));

  const std::string numbered =
      sequential(layer("Dense", "d", R"("units": 1)") +
                 layer("BatchNormalization", "n", R"("epsilon": 0, "scale": false)"));
  const NamedTensors by_number{{"d/0", tensor({{2.F}})},
                               {"d/1", tensor({7.F})},
                               {"n/0", tensor({10.F})},
                               {"n/1", tensor({1.F})},
                               {"n/2", tensor({4.F})}};
  CHECK(io::load_tfjs(write_model(folder, numbered, by_number))(ones({1, 1})).item<float>() == Approx(14));

  const auto from = [](const std::string& name) {
    return R"({"class_name": "__keras_tensor__", "config": {"shape": [null, 1], "keras_history": [")" + name +
           R"(", 0, 0]}})";
  };
  const auto called = [](std::string described, const std::string& argument) {
    return described.insert(described.size() - 1, R"(, "inbound_nodes": [{"args": [)" + argument +
                                                      R"(], "kwargs": {"training": false, "mask": null}}])");
  };
  const std::string latest =
      R"("modelTopology": {"keras_version": "3.8.0", "model_config": {"class_name": "Functional", "config": {"layers": [)" +
      layer("InputLayer", "in", R"("batch_shape": [null, 1], "dtype": "float32")").substr(1) +
      called(layer("Subtract", "out", R"("dtype": {"class_name": "DTypePolicy"})"),
             "[" + from("in") + "," + from("drop") + "]") +
      called(layer("Dropout", "drop", R"("rate": 0.5)"), from("dense")) + called(dense, from("in")) +
      R"(], "input_layers": ["in", 0, 0], "output_layers": {"y": ["out", 0, 0]}}}})";
  const io::TfjsModel model =
      io::load_tfjs(write_model(folder, latest, {{"functional/dense/kernel", ones({1, 1})}}));
  CHECK(model.inputs()[0].shape == Shape{-1, 1});
  CHECK(model(ones({1, 1}), nn::training).item<float>() == Approx(1. / 3));
}

TEST_CASE("old graphs keep their signature in the metadata, and their strings as bytes", "[tfjs]") {
  const TemporaryFolder folder;
  const std::string nodes = node("a", "Cast", "x", R"("DstT": {"type": 3})") +
                            node("z", "Einsum", "x", R"("equation": {"s": [105, 45, 62]})");
  const std::string metadata =
      R"(, "userDefinedMetadata": {"signature": {"inputs": {"in": {"name": "x:0"}, "gone": {"name": "unknown:0"}},
                                    "outputs": {"total": {"name": "z:0"}, "a:0": {}}}})";
  const io::TfjsModel model = io::load_tfjs(write_model(folder, graph(nodes) + metadata));
  CHECK(model.outputs() == std::vector<std::string>{"total", "a"});
  const std::vector<Tensor> y = model(std::vector{tensor({1.5F, 2.F})});
  CHECK_FINE(difference(y[0], Shape(), {3.5}));
  CHECK_FINE(difference(y[1], {2}, {1, 2}));
}

}  // namespace
}  // namespace reel::test::tfjs
