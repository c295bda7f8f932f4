// A loaded ONNX model as a module: its inputs, parameters, modes, layouts and devices.

#include <set>

#include <reel/detail/observer.hpp>
#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "proto.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace reel::test::proto {
namespace {

/// A residual block, flattened by arithmetic on its shape.
std::string residual_network() {
  return model(
      input("x", {-1, 2, 4, 4}) + initializer("w", random_normal({2, 2, 3, 3})) +
      initializer("gain", ones({2})) + initializer("mean", zeros({2})) + initializer("variance", ones({2})) +
      initializer("half", tensor(0.5F)) + initializer("mask", tensor({0.F, -1e9F, 0.F})) +
      initializer("rest", tensor({-1})) + node("Constant", {}, {"bias"}, value(ones({2, 1, 1}))) +
      node("Constant", {}, {"shift"}, value(ones({2}))) +
      node("Constant", {}, {"head"}, value(random_normal({3, 4}))) +
      node("Conv", {"x", "w"}, {"a"}, integers("pads", {1, 1, 1, 1})) +
      node("BatchNormalization", {"a", "gain", "shift", "mean", "variance"}, {"b"}, real("momentum", 0.75)) +
      node("Add", {"b", "bias"}, {"c"}) + node("Tanh", {"c"}, {"d"}) +
      node("Conv", {"d", "w"}, {"e"}, integers("pads", {1, 1, 1, 1})) + node("Mul", {"e", "half"}, {"f"}) +
      node("Concat", {"f", "d"}, {"g"}, integer("axis", 1)) + node("GlobalAveragePool", {"g"}, {"pooled"}) +
      node("Shape", {"g"}, {"batch"}, integer("end", 1)) +
      node("Concat", {"batch", "rest"}, {"shape"}, integer("axis", 0)) +
      node("Reshape", {"pooled", "shape"}, {"flat"}) + node("Transpose", {"head"}, {"turned"}) +
      node("MatMul", {"flat", "turned"}, {"logits"}) + node("Add", {"logits", "mask"}, {"masked"}) +
      node("Softmax", {"masked"}, {"y"}) + output("y"));
}

TEST_CASE("an ONNX model's weights are its parameters, and are differentiated", "[onnx]") {
  const io::OnnxModel net = load(residual_network());
  std::set<std::string> names;
  for (const Variable& parameter : net.parameters()) names.insert(parameter.name());
  CHECK(names == std::set<std::string>{"bias", "gain", "head", "shift", "w"});
  CHECK(net.state().size() == 9);
  const Tensor x = random_normal({2, 2, 4, 4});
  CHECK_NOTHROW(check_gradients([&](const Tensor& images) { return net(images); }, x));

  const io::OnnxModel before = net.clone();
  const auto loss = [&](const io::OnnxModel& of) { return sum(index(of(x), {ellipsis, 0})); };
  nn::Sgd sgd(net.parameters(), {.learning_rate = 0.01});
  sgd.minimize([&] { return loss(net); });
  CHECK(loss(net).item<float>() < loss(before).item<float>());
  for (const std::string& name : names)
    CHECK(difference(net.state().at(name), before.state().at(name), exact) != "");
}

TEST_CASE("training turns on an ONNX model's dropout and batch statistics", "[onnx]") {
  const io::OnnxModel net = load(residual_network(), {.outputs = {"a", "b"}});
  const std::vector<Tensor> x{random_normal({8, 2, 4, 4}) + 1};
  const std::vector<Tensor> inferred = net(x);
  CHECK_FINE(difference(inferred[1], inferred[0] + 1, {1e-4, 1e-4}));
  CHECK_FINE(difference(mean(net(x, nn::training)[1], {0, 2, 3}), ones({2})));
  CHECK_FINE(difference(net.state().at("mean"), mean(inferred[0], {0, 2, 3}) / 4));

  const io::OnnxModel dropping = load(model(input("x", {-1}) + initializer("r", tensor(0.75F)) +
                                            node("Dropout", {"x", "r"}, {"y"}) + output("y")));
  CHECK(min(dropping(ones({4000}))).item<float>() == 1);
  const Tensor dropped = dropping(ones({4000}), nn::training);
  CHECK(max(dropped).item<float>() == 4);
  CHECK(mean(dropped).item<float>() == Approx(1).margin(0.15));
}

TEST_CASE("an ONNX model is cut, and called by position or by name", "[onnx]") {
  const std::string bytes = residual_network();
  const io::OnnxModel whole = load(bytes);
  const io::OnnxModel front = load(bytes, {.outputs = {"flat"}});
  const io::OnnxModel back = load(bytes, {.inputs = {"flat"}});
  const Tensor x = random_normal({3, 2, 4, 4});
  CHECK_FINE(difference(back(front(NamedTensors{{"x", x}})).at("y"), whole(x), exact));
  CHECK(whole.inputs().at(0).shape == Shape{-1, 2, 4, 4});
  CHECK(whole.values().back() == "y");
  CHECK(back.inputs().size() == 1);
  CHECK(back.parameters().size() == 1);
  CHECK_REFUSED(io::FileError, "the graph has no value 'z'", load(bytes, {.outputs = {"z"}}));
  CHECK_REFUSED(io::FileError, "the outputs depend on no value 'y'",
                load(bytes, {.outputs = {"a"}, .inputs = {"y"}}));
  CHECK_REFUSED(InvalidArgument, "input 'x' has shape [2]; expected [-1, 2, 4, 4]", whole(ones({2})));
  CHECK_REFUSED(InvalidArgument, "no tensor for the input 'x'", whole(NamedTensors()));
  CHECK_REFUSED(InvalidArgument, "node 'logits' (MatMul): matmul", back(ones({2})));
  CHECK_REFUSED(InvalidArgument, "input 'i' is float32; expected int64",
                load(model(input("i", {1}, 7) + output("i")))(ones({1})));
}

TEST_CASE("a chain of NCHW ops keeps its images' channels last", "[onnx]") {
  struct Watcher : detail::Observer {
    void before_kernel(const detail::Invocation& call, Backend& /*backend*/) override {
      const bool is_image = call.inputs.has(0) && call.inputs[0].size() >= 96;
      (is_image && !call.inputs[0].is_dense() ? strided : dense) += 1;
    }
    int strided = 0;
    int dense = 0;
  };
  const io::OnnxModel net = load(residual_network());
  const Tensor x = moveaxis(ones({3, 4, 4, 2}), -1, 1);
  Watcher watcher;
  net(x);
  CHECK(watcher.dense > 8);
  CHECK(watcher.strided == 0);
}

TEST_CASE("an ONNX model runs on Vulkan without a wait or a fallback", "[onnx][vulkan]") {
  const Device device = vulkan_test_devices().front();
  device.set_strict(true);
  const auto check = [&](const std::string& bytes, const Tensor& x) {
    io::OnnxModel net = load(bytes);
    const Tensor expected = net(x);
    net.to(device);
    const Tensor there = x.to(device);
    net(there);
    device.synchronize();
    const std::int64_t waits = device.stats().waits;
    const Tensor y = net(there);
    CHECK(device.stats().waits == waits);
    CHECK(y.device() == device);
    CHECK_FINE(difference(y, expected));
  };
  check(residual_network(), random_normal({2, 2, 4, 4}));
  check(model(input("ids", {-1}, 7) + initializer("table", random_normal({5, 3})) +
              node("Gather", {"table", "ids"}, {"y"}) + output("y")),
        cast(tensor({-1, 2}), DType::int64));
}

TEST_CASE("ONNX's random ops have their distributions", "[onnx]") {
  const auto drawn = [](const std::string& op, const Words& inputs, const std::string& attributes,
                        const Tensor& x) {
    const Tensor y =
        load(model(input("x", x.shape()) + node(op, inputs, {"y"}, attributes) + output("y")))(x);
    CHECK(y.size() == 4000);
    return std::pair{mean(y).item<double>(), stddev(y).item<double>()};
  };
  const auto is_near = [](std::pair<double, double> got, double average, double spread) {
    return std::abs(got.first - average) < 0.1 * spread && std::abs(got.second - spread) < 0.1 * spread;
  };
  const Tensor x = full({4000}, 0.2);
  const std::string normal = real("mean", 3) + real("scale", 2);
  const std::string uniform = real("low", 3) + real("high", 5);
  CHECK(is_near(drawn("RandomNormal", {}, normal + integers("shape", 4000), x), 3, 2));
  CHECK(is_near(drawn("RandomNormalLike", {"x"}, normal, x), 3, 2));
  CHECK(is_near(drawn("RandomUniform", {}, uniform + integers("shape", 4000), x), 4, 0.577));
  CHECK(is_near(drawn("RandomUniformLike", {"x"}, uniform, x), 4, 0.577));
  CHECK(is_near(drawn("Bernoulli", {"x"}, "", x), 0.2, 0.4));
  CHECK(is_near(drawn("Multinomial", {"x"}, integer("sample_size", 4000), log(tensor({{0.8F, 0.2F}}))), 0.2,
                0.4));
}

TEST_CASE("old opsets broadcast and scan in their own ways", "[onnx]") {
  const Tensor x = tensor({{1.F, -2.F}, {-3.F, 4.F}});
  const std::string start = input("x", {2, 2}) + initializer("v", tensor({10.F, 20.F})) + output("y");
  CHECK_FINE(difference(
      load(model(start + node("Add", {"x", "v"}, {"y"}, integer("broadcast", 1) + integer("axis", 0)), 6))(x),
      tensor({{11.F, 8.F}, {17.F, 24.F}})));
  const std::string body = input("s", {}) + input("e", {}) + node("Add", {"s", "e"}, {"t"}) + output("t");
  CHECK_FINE(difference(load(model(start + node("Scan", {"", "v", "x"}, {"y"},
                                                integer("num_scan_inputs", 1) + graph("body", body)),
                                   8))(x),
                        tensor({9.F, 21.F})));
}

}  // namespace
}  // namespace reel::test::proto
