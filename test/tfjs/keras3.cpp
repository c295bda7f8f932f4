// What the files of Keras 3 have beyond those of TensorFlow.js.

#include <limits>

#include <reel/ops.hpp>

#include "support.hpp"
#include "support/catch.hpp"

namespace reel::test::tfjs {
namespace {

const std::string model_input =
    R"({"class_name": "__keras_tensor__", "config": {"keras_history": ["in", 0, 0]}})";

io::TfjsModel load_keras3(const std::string& layers, const NamedTensors& weights = {}) {
  const TemporaryFolder folder;
  return io::load_tfjs(write_model(folder, sequential(layers, "3.8.0"), weights));
}

/// A functional model that is one call.
io::TfjsModel load_call(const std::string& type, const std::string& arguments,
                        const std::string& keywords = "", const std::string& options = "") {
  std::string called = layer(type, "out", options);
  called.insert(called.size() - 1,
                R"(, "inbound_nodes": [{"args": [)" + arguments + R"(], "kwargs": {)" + keywords + "}}]");
  const TemporaryFolder folder;
  return io::load_tfjs(write_model(
      folder,
      R"("modelTopology": {"keras_version": "3.8.0", "model_config": {"class_name": "Functional", "config": {"layers": [)" +
          layer("InputLayer", "in").substr(1) + called +
          R"(], "input_layers": ["in", 0, 0], "output_layers": ["out", 0, 0]}}})"));
}

TEST_CASE("merge layers treat masks as their version of Keras does", "[tfjs]") {
  const auto from = [](const std::string& name) {
    return R"({"class_name": "__keras_tensor__", "config": {"keras_history": [")" + name + R"(", 0, 0]}})";
  };
  const auto call = [](const std::string& type, const std::string& name, const std::string& arguments,
                       const std::string& options = "") {
    std::string called = layer(type, name, options);
    return called.insert(called.size() - 1, R"(, "inbound_nodes": [{"args": [)" + arguments + "]}]");
  };
  // The input has the steps 1, 2 and 4. One copy of it has the 1 masked, and the other the 2.
  const auto mean_of = [&](const std::string& merge, const std::string& version) {
    const TemporaryFolder folder;
    const std::string layers = layer("InputLayer", "in").substr(1) +
                               call("Masking", "a", from("in"), R"("mask_value": 1)") +
                               call("Masking", "b", from("in"), R"("mask_value": 2)") +
                               call(merge, "both", "[" + from("a") + "," + from("b") + "]") +
                               call("GlobalAveragePooling1D", "out", from("both"));
    const io::TfjsModel model = io::load_tfjs(write_model(
        folder, R"("modelTopology": {"keras_version": ")" + version +
                    R"(", "model_config": {"class_name": "Functional", "config": {"layers": [)" + layers +
                    R"(], "input_layers": ["in", 0, 0], "output_layers": ["out", 0, 0]}}})"));
    return model(tensor({{{1.F}, {2.F}, {4.F}}})).item<float>();
  };
  // Older models are run as TensorFlow.js runs them, whose pool counts every step.
  CHECK(mean_of("Add", "2.15.0") == Approx((1 + 2 + 8) / 3.0));
  CHECK(mean_of("Add", "3.4.0") == Approx((1 + 2 + 8) / 3.0));
  CHECK(mean_of("Multiply", "3.10.0") == Approx((1 + 2 + 16) / 3.0));
  CHECK(mean_of("Minimum", "3.10.0") == Approx((1 + 2 + 4) / 3.0));
}

TEST_CASE("activations with a gate rectify infinities", "[tfjs]") {
  const float infinity = std::numeric_limits<float>::infinity();
  for (const std::string name : {"gelu", "gelu_new", "hard_silu", "hard_swish", "mish", "silu"}) {
    INFO(name);
    const io::TfjsModel model = load_keras3(layer("Activation", "a", R"("activation": ")" + name + '"'));
    CHECK(model(tensor({{-infinity, infinity}})).to_vector<float>() == std::vector{0.F, infinity});
  }
}

TEST_CASE("operators take numbers and arrays beside tensors", "[tfjs]") {
  const Tensor x = tensor({{2.F, 4.F}});
  CHECK_FINE(difference(load_call("Multiply", model_input + ", 0.5")(x), {1, 2}, {1, 2}));
  CHECK_FINE(difference(load_call("Subtract", "1, " + model_input)(x), {1, 2}, {-1, -3}));
  CHECK_FINE(difference(load_call("Power", model_input + "," + model_input)(x), {1, 2}, {4, 256}));
  CHECK_FINE(difference(load_call("Negative", model_input)(x), {1, 2}, {-2, -4}));
  const std::string column =
      R"(, {"class_name": "__numpy__", "config": {"value": [[1], [2]], "dtype": "float32"}})";
  CHECK_FINE(difference(load_call("TrueDivide", model_input + column)(x), {2, 2}, {2, 4, 1, 2}));
  CHECK_REFUSED(io::FileError, "rows of different lengths",
                load_call("Add", model_input + ", [[1], [2, 3]]"));
}

TEST_CASE("an argument or option of Keras 3 is followed or refused", "[tfjs]") {
  CHECK_REFUSED(io::FileError, "Add with a constant argument", load_call("Add", "[" + model_input + ", 3]"));
  CHECK_REFUSED(io::FileError, "ReLU with the argument gain", load_call("ReLU", model_input, R"("gain": 2)"));
  CHECK_REFUSED(io::FileError, "Resizing with antialias",
                load_keras3(layer("Resizing", "l", R"("height": 1, "width": 1, "antialias": true)")));
  const io::TfjsModel always = load_call("Dropout", model_input, R"("training": true)", R"("rate": 1)");
  CHECK(always(ones({1, 1})).item<float>() == 0);

  const io::TfjsModel flipping = load_keras3(layer("RandomFlip", "l", R"("mode": "horizontal")"));
  CHECK(flipping(ones({1, 1, 1, 1})).item<float>() == 1);
  CHECK_REFUSED(InvalidArgument, "only in inference", flipping(ones({1, 1, 1, 1}), nn::training));
}

TEST_CASE("the weights of a .keras file go by class and position", "[tfjs]") {
  const std::string dense = R"("units": 1, "activation": "relu", "use_bias": false)";
  const io::TfjsModel model = load_keras3(
      layer("Dense", "dense_1", dense) + layer("PReLU", "bend") + layer("Dense", "dense", R"("units": 1)"),
      {{"layers/dense/vars/0", tensor({{2.F}})},
       {"layers/p_re_lu/vars/0", tensor({0.5F})},
       {"layers/dense_1/vars/0", tensor({{-3.F}})},
       {"layers/dense_1/vars/1", tensor({1.F})}});
  CHECK(model(ones({1, 1})).item<float>() == -5);
}

TEST_CASE("masks, pixel centres and Normalization follow Keras 3", "[tfjs]") {
  const std::string masking = layer("Masking", "m");
  const std::string average = layer("GlobalAveragePooling1D", "a");
  const Tensor steps = tensor({{{2.F}, {4.F}, {0.F}}});
  CHECK(load_keras3(masking + average)(steps).item<float>() == 3);
  CHECK(
      load_keras3(masking + layer("MaxPooling1D", "p", R"("pool_size": 1)") + average)(steps).item<float>() ==
      2);

  const std::string summing = layer(
      "SimpleRNN", "r",
      R"("units": 1, "activation": "linear", "use_bias": false, "return_sequences": true, "zero_output_for_mask": true)");
  const NamedTensors unit_weights{{"r/kernel", ones({1, 1})}, {"r/recurrent_kernel", ones({1, 1})}};
  CHECK_FINE(difference(load_keras3(masking + summing, unit_weights)(steps), {1, 3, 1}, {2, 6, 0}));

  const io::TfjsModel doubling =
      load_keras3(layer("UpSampling2D", "u", R"("size": [1, 2], "interpolation": "bilinear")"));
  CHECK_FINE(difference(doubling(tensor({{{{0.F}, {4.F}}}})), {1, 1, 4, 1}, {0, 1, 3, 4}));

  const Tensor x = tensor({{3.F, 8.F}});
  CHECK_FINE(difference(load_keras3(layer("Normalization", "n", R"("mean": [1, 2], "variance": 4)"))(x),
                        {1, 2}, {1, 3}));
  const NamedTensors adapted{{"n/mean", tensor({1.F, 2.F})}, {"n/variance", tensor({4.F, 9.F})}};
  CHECK_FINE(
      difference(load_keras3(layer("Normalization", "n", R"("invert": true)"), adapted)(x), {1, 2}, {7, 26}));
}

}  // namespace
}  // namespace reel::test::tfjs
