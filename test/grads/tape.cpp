#include <algorithm>
#include <cmath>
#include <optional>
#include <thread>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/grad.hpp>
#include <reel/grad_config.hpp>
#include <reel/ops.hpp>
#include <reel/profiler.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

TEST_CASE("every kernel has a grad config or is marked as having none", "[tape]") {
  const GradientTape tape;
  CHECK(cpu().backend().kernels().contains("matmul"));
  const std::vector<std::string_view> names = detail::kernel_names();
  CHECK(std::ranges::find(names, "matmul") != names.end());
  for (std::size_t i = 0; i < names.size(); ++i) {
    INFO(names[i]);
    if (!names[i].starts_with("test_")) CHECK(detail::find_grad_config(static_cast<int>(i) + 1) != nullptr);
  }
}

TEST_CASE("value_and_grad through several ops", "[tape]") {
  const Tensor x = tensor({{-1.F, 0.5F}, {2.F, 4.F}});
  const auto [y, dx] =
      value_and_grad([](const Tensor& t) { return sum(square(clip(tile(t, {2, 1}), 0, 3))); })(x);
  CHECK(y.item<float>() == 26.5F);
  CHECK_FINE(difference(dx, {2, 2}, {0, 2, 8, 0}));
}

TEST_CASE("the gradient of cumsum runs back along its own axis", "[tape]") {
  CHECK_FINE(
      difference(grad([](const Tensor& x) { return cumsum(x, 0); })(ones({2, 2})), {2, 2}, {2, 2, 1, 1}));
}

TEST_CASE("no silent zeros", "[tape]") {
  const Tensor x = ones({2});
  const Tensor other = ones({3});
  GradientTape tape({.persistent = true});
  tape.watch(x);
  const Tensor y = sum(x * 2);
  CHECK_REFUSED(GradientError, "float32 tensor of shape [3] is not watched", tape.gradient(y, other));
  tape.watch(other);
  CHECK_REFUSED(GradientError, "does not depend on the float32 tensor of shape [3]", tape.gradient(y, other));
  CHECK_FINE(difference(tape.gradient(y, other, {.unconnected = Unconnected::zeros}), {3}, {0, 0, 0}));
  CHECK(!tape.gradient(y, other, {.unconnected = Unconnected::undefined}).defined());
  CHECK_REFUSED(GradientError, "does not depend", tape.gradient(sum(stop_gradient(x)), x));
  CHECK_REFUSED(GradientError, "does not depend",
                tape.gradient(cast(cast(x, DType::int32), DType::float32), x));
  CHECK_FINE(difference(tape.gradient(sum(floor(exp(x))), x), {2}, {0, 0}));
  CHECK_REFUSED(GradientError, "cannot have a gradient", tape.watch(tensor(1)));
  CHECK_REFUSED(GradientError, "the target is bool", tape.gradient(x > 0, x));
  CHECK_REFUSED(InvalidArgument, "dy is float32 [3] on cpu, but the target is float32 []",
                tape.gradient(y, x, {other}));
}

TEST_CASE("a tape is used up, unless it is persistent, and belongs to its thread", "[tape][threads]") {
  const Tensor x = tensor(2.F);
  GradientTape once;
  once.watch(x);
  const Tensor y = pow(x, 4);
  std::thread([&] { CHECK_REFUSED(GradientError, "another thread", once.gradient(y, x)); }).join();
  CHECK(once.gradient(y, x).item<float>() == 32);
  CHECK_REFUSED(GradientError, "make it persistent", once.gradient(y, x));

  GradientTape persistent({.persistent = true});
  persistent.watch(x);
  Tensor derivative = pow(x, 4);
  for (const float expected : {32.F, 48.F, 48.F, 24.F, 0.F}) {
    derivative = persistent.gradient(derivative, x);
    CHECK(derivative.item<float>() == expected);
  }
}

TEST_CASE("tapes nest, end in any order, and pause under NoGrad", "[tape]") {
  const Tensor x = tensor(2.F);
  std::optional<GradientTape> first(std::in_place);
  GradientTape outer;
  outer.watch(x);
  first.reset();
  Tensor constant;
  {
    const NoGrad no_grad;
    constant = grad([](const Tensor& t) { return t * t; })(x);
  }
  CHECK(constant.item<float>() == 4);
  const Tensor slope = grad([](const Tensor& t) { return tanh(t); })(x);
  CHECK(outer.gradient(slope + constant, x).item<double>() == Approx(-0.136219).epsilon(1e-5));
}

TEST_CASE("sources may be intermediate, repeated, or the target", "[tape]") {
  const Tensor x = tensor(3.F);
  GradientTape tape;
  tape.watch(x);
  const Tensor middle = x * x;
  const Tensor y = middle * 5;
  const std::vector<Tensor> gradients = tape.gradients(y, {x, middle, y, x});
  CHECK(gradients[0].item<float>() == 30);
  CHECK(gradients[1].item<float>() == 5);
  CHECK(gradients[2].item<float>() == 1);
  CHECK(gradients[3].item<float>() == 30);
}

TEST_CASE("a variable's gradient sums over its reads", "[tape]") {
  const Variable v(tensor(2.F), {.name = "v"});
  const Variable frozen(tensor(5.F), {.name = "frozen", .trainable = false});
  const Variable unread(tensor(1.F), {.name = "unread"});
  const Tensor earlier = v;
  GradientTape tape({.persistent = true});
  Tensor y = square(v) * frozen + earlier * 100;
  v.assign(y * 0 + 3);
  y += square(v);
  CHECK(tape.gradient(y, v).item<float>() == 2 * 2 * 5 + 2 * 3);
  CHECK_REFUSED(GradientError, "variable 'frozen' of shape [] is not watched", tape.gradient(y, frozen));
  CHECK_REFUSED(GradientError, "does not depend on the float32 variable 'unread'", tape.gradient(y, unread));
}

TEST_CASE("one read of a variable is a source of its own", "[tape]") {
  const Variable v(tensor(3.F));
  GradientTape tape;
  const Tensor first = v;
  v.assign(tensor(10.F));
  const std::vector<Tensor> gradients = tape.gradients(first * v, {first, v});
  CHECK(gradients[0].item<float>() == 10);
  CHECK(gradients[1].item<float>() == 13);
}

TEST_CASE("gradients in half precision are summed", "[tape]") {
  const auto f = [](const Tensor& x) {
    return cast(broadcast_to(x, {3}), DType::float32) * cast(x, DType::float32);
  };
  CHECK(grad(f)(tensor(2.F, {DType::float16})).item<float>() == 12);
}

TEST_CASE("ops that copy have gradients in every dtype that has one", "[tape]") {
  const auto fourfold = [](const auto& op) {
    for (const DType dtype : {DType::float16, DType::bfloat16, DType::complex64}) {
      const Tensor dx =
          grad([&](const Tensor& x) { return cast(real(op(x)), DType::float32); })(ones({1, 1, 1}, {dtype}));
      CHECK(dx.dtype() == dtype);
      CHECK(dx.item<float>() == 4);
    }
  };
  fourfold([](const Tensor& x) { return tile(x, {2, 2, 1}); });
  fourfold([](const Tensor& x) { return resize_nearest(x, {2, 2}); });
  fourfold([](const Tensor& x) { return gather(x, tensor({0, 0, 0, 0})); });
  fourfold([](const Tensor& x) { return frame(pad(x, {{}, {}, {3, 3}}), 4, 1); });
}

TEST_CASE("transforms keep their arguments apart", "[tape]") {
  const Tensor x = tensor(3.F);
  const auto [da, db] = grad([](const Tensor& a, const Tensor& b) { return a * a * b; })(x, x);
  CHECK(da.item<float>() == 18);
  CHECK(db.item<float>() == 9);
  CHECK(grad([&](const Tensor& a) { return a * x; })(x).item<float>() == 3);
  // The inner derivative must not take the outer argument for its own.
  CHECK(grad([](const Tensor& a) { return a * grad([&](const Tensor& b) { return a + b; })(a); })(x)
            .item<float>() == 1);

  const auto [result, dx] = value_and_grad([](const Tensor& a) { return std::pair(square(a), 7); })(x);
  CHECK(result.second == 7);
  CHECK(dx.item<float>() == 6);
}

TEST_CASE("only what is needed is saved and kept", "[tape]") {
  const Device device = make_cpu_device();
  const DeviceScope scope(device);
  constexpr std::int64_t bytes = 1 << 20;
  const Tensor x = ones({bytes / 4});
  const auto tensors_live = [&] { return device.memory().live_bytes / bytes; };

  GradientTape tape;
  tape.watch(x);
  Tensor y = x;
  for (int i = 0; i < 10; ++i) y = y * 2 + 1;
  CHECK(tensors_live() == 2);
  for (int i = 0; i < 10; ++i) y = tanh(y);
  CHECK(tensors_live() == 11);

  device.reset_peak_memory();
  const Tensor dx = tape.gradient(y, x);
  CHECK(device.memory().peak_bytes / bytes == 12);
  CHECK(tensors_live() == 3);
}

TEST_CASE("only the paths from the sources to the target are replayed", "[tape]") {
  const Variable wanted(ones({2}));
  const Variable unwanted(ones({2}));
  GradientTape tape;
  sin(wanted);
  const Tensor y = sin(unwanted) + tanh(wanted);
  const Profiler profiler;
  tape.gradient(y, wanted, {y});
  REQUIRE(profiler.kernels().size() == 1);
  CHECK(profiler.kernels()[0].name == "tanh_grad");
}

TEST_CASE("an input that the tape saves is not overwritten", "[tape]") {
  const Tensor x = full({4096}, 0.5);
  CHECK(mean(grad([](const Tensor& t) { return sin(t * 2); })(x)).item<double>() ==
        Approx(2 * std::cos(1.0)));
}

TEST_CASE("a million ops are replayed and destroyed without recursion", "[tape][long]") {
  const Tensor x = tensor(1.0, {.device = make_cpu_device()});
  for (const bool replay : {true, false}) {
    GradientTape tape;
    tape.watch(x);
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = y + x;
    if (replay) CHECK(tape.gradient(y, x).item<double>() == 1'000'001);
  }
}

/// Its rules are wrong in the ways that the replay checks.
struct Faulty {
  static constexpr std::string_view name = "test_faulty";
};

TEST_CASE("faulty grad configs are named", "[tape]") {
  register_gradient<Faulty>({{save::nothing, [](auto&) { return ones({5}); }},
                             {save::nothing, [](auto& g) { return g.input(0); }},
                             {}});
  const auto through_input = [](std::size_t i) {
    return grad([i](const Tensor& x) {
      std::vector<Tensor> inputs(3, ones({2}));
      inputs[i] = x;
      Tensor y = ones({2});
      record(Faulty{}, inputs, {&y, 1});
      return y;
    })(ones({2}));
  };
  CHECK_REFUSED(GradientError,
                "test_faulty: the gradient of input 0 is float32 [5], but that input is float32 [2]",
                through_input(0));
  CHECK_REFUSED(GradientError, "uses input 0 without asking to save it", through_input(1));
  CHECK_REFUSED(GradientError, "no gradient for its input 2", through_input(2));
  CHECK(grad([](const Tensor& x) { return x * 2; })(ones({})).item<float>() == 2);
}

}  // namespace
}  // namespace reel::test
