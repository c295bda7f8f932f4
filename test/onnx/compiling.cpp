// A loaded model compiles itself in inference, and runs its steps where it cannot.

#include <reel/io.hpp>
#include <reel/reel.hpp>

#include "proto.hpp"
#include "support/catch.hpp"
#include "support/kernel_log.hpp"

namespace reel::test::proto {
namespace {

TEST_CASE("a loaded model is compiled in inference, and follows its weights and numbers", "[onnx][compile]") {
  io::OnnxModel net = load(model(input("x", {-1, 2}) + initializer("w", tensor({{1.F, 2.F}, {3.F, -4.F}})) +
                                 initializer("power", tensor(2.F)) + node("MatMul", {"x", "w"}, {"sums"}) +
                                 node("Pow", {"sums", "power"}, {"y"}) + output("y")));
  const Tensor x = ones({1, 2});
  CHECK_FINE(difference(net(x), {1, 2}, {16, 4}));
  CHECK(kernels_of([&] { net(x); }) == "fused_matmul");
  CHECK(kernels_of([&] { net(x, nn::training); }) == "matmul pow");

  const io::OnnxModel copy = net.clone();
  net.load_state({{"w", tensor({{1.F, 1.F}, {1.F, -2.F}})}, {"power", tensor(3.F)}});
  CHECK_FINE(difference(net(x), {1, 2}, {8, -1}));
  CHECK_FINE(difference(copy(x), {1, 2}, {16, 4}));

  const Device arena = make_cpu_device({.threads = 1, .arena_bytes = 1 << 20});
  net.to(arena);
  CHECK(kernels_of([&, there = x.to(arena)] { net(there); }) == "matmul pow");
}

TEST_CASE("a setting gets a trace for each value, and other data that decide a branch get none",
          "[onnx][compile]") {
  const auto branching = [](const Shape& flag) {
    const std::string yes = node("Neg", {"x"}, {"a"}) + node("Relu", {"a"}, {"b"}) + output("b");
    const std::string no = node("Abs", {"x"}, {"c"}) + output("c");
    constexpr int bools = 9;
    return load(model(input("x", {2}) + input("flag", flag, bools) +
                      node("If", {"flag"}, {"y"}, graph("then_branch", yes) + graph("else_branch", no)) +
                      output("y")));
  };
  for (const Shape& flag : {Shape{}, Shape{1}}) {
    const io::OnnxModel net = branching(flag);
    const auto run_with = [&](bool choice) {
      return net(std::vector{tensor({1.F, -2.F}), full(flag, choice, {DType::boolean})})[0];
    };
    for (int round = 0; round < 2; ++round) {
      CHECK_FINE(difference(run_with(true), {2}, {0, 2}));
      CHECK_FINE(difference(run_with(false), {2}, {1, 2}));
    }
    CHECK(kernels_of([&] { run_with(true); }).ends_with(flag.empty() ? "fused" : "negative relu"));
  }
}

TEST_CASE("a group norm as PyTorch writes it is one kernel, without a transposition", "[onnx][compile]") {
  const auto sizes = [](const Dims& dims) { return tensor(std::span(dims), {DType::int64}); };
  const Tensor w = random_normal({6, 2, 1, 1});
  const io::OnnxModel net =
      load(model(input("x", {2, 2, 3, 4}) + initializer("w", w) + initializer("grouped", sizes({0, 2, -1})) +
                 initializer("whole", sizes({2, 6, 3, 4})) + initializer("scale", tensor({2.F, 3.F})) +
                 initializer("offset", tensor({1.F, -1.F})) + node("Conv", {"x", "w"}, {"image"}) +
                 node("Reshape", {"image", "grouped"}, {"groups"}) +
                 node("InstanceNormalization", {"groups", "scale", "offset"}, {"normal"}) +
                 node("Reshape", {"normal", "whole"}, {"y"}) + node("Neg", {"normal"}, {"z"}) + output("y") +
                 output("z")));
  const Tensor x = random_normal({2, 2, 3, 4});
  const Tensor groups = reshape(matmul(reshape(w, {6, 2}), reshape(x, {2, 2, 12})), {2, 2, 36});
  const Tensor expected = layer_norm(groups) * tensor({{2.F}, {3.F}}) + tensor({{1.F}, {-1.F}});
  const std::vector<Tensor> got = net(std::vector{x});
  CHECK_FINE(difference(got[0], reshape(expected, {2, 6, 3, 4})));
  CHECK_FINE(difference(got[1], -expected));
  CHECK(kernels_of([&] { net(std::vector{x}); }).starts_with("conv channel_norm"));
}

}  // namespace
}  // namespace reel::test::proto
