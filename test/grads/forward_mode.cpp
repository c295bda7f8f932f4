#include <array>
#include <string_view>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

TEST_CASE("forward mode takes three products for one", "[jvp]") {
  const Tensor a = random_normal({3, 3});
  const auto product = [](const Tensor& x, const Tensor& y) { return matmul(x, y); };
  CHECK(kernels_of([&] { jvp(product, std::array{a, a}, std::array{a, a}); }) == "matmul matmul matmul add");
}

TEST_CASE("forward mode through 1,000 layers holds no more memory than through 10", "[jvp]") {
  const Device device = make_cpu_device({.threads = 1, .weight_cache_bytes = 0});
  const DeviceScope scope(device);
  const nn::Sequential layer(nn::Linear(32, 32), nn::LayerNorm(32), nn::Tanh());
  const Tensor x = random_normal({64, 32});
  const auto peak = [&](int layers, bool twice) {
    const auto deep = [&](Tensor y) {
      for (int i = 0; i < layers; ++i) y = flip(layer(y), 1) + y * 0.5;
      return y;
    };
    const auto tangent = [&](const Tensor& u) { return jvp(deep, u, x).tangent; };
    device.reset_peak_memory();
    twice ? jvp(tangent, x, x).tangent : tangent(x);
    return device.memory().peak_bytes;
  };
  CHECK(peak(1000, false) <= peak(10, false));
  CHECK(peak(100, true) <= peak(10, true) * 5 / 4);
}

TEST_CASE("forward mode follows branches, NoGrad and variables as a tape does", "[jvp]") {
  const Variable calls(zeros({}), {.trainable = false});
  const auto f = [&](const Tensor& x) {
    calls.assign(calls + x);
    Tensor constant;
    {
      const NoGrad no_grad;
      constant = x * x;
    }
    return x.item<float>() > 0 ? x * constant + stop_gradient(x) + calls + floor(x) : -x;
  };
  CHECK(jvp(f, tensor(3.F), tensor(2.F)).tangent.item<float>() == 18);
  CHECK(calls.value().item<float>() == 3);
  // The inner derivative must not see the outer direction.
  const auto confusing = [](const Tensor& x) {
    return x * jvp([&](const Tensor& y) { return x + y; }, ones({}), ones({})).tangent;
  };
  CHECK(jvp(confusing, ones({}), ones({})).tangent.item<float>() == 1);
}

struct WithoutRule {
  static constexpr std::string_view name = "test_without_rule";
};

TEST_CASE("a kernel without a derivative matters only if the result depends on it", "[jvp]") {
  const auto opaque = [](const Tensor& x) {
    Tensor y = stop_gradient(x);
    record(WithoutRule{}, {&x, 1}, {&y, 1});
    return y;
  };
  const Tensor x = tensor(2.F);
  CHECK(jvp([&](const Tensor& u) { return u * stop_gradient(opaque(u) + 1); }, x, x).tangent.item<float>() ==
        6);
  CHECK_REFUSED(GradientError, "test_without_rule",
                jvp([&](const Tensor& u) { return u * (opaque(u) + 1); }, x, x));
}

TEST_CASE("a custom tangent serves where the backward rule works on the host", "[jvp]") {
  const auto on_host = [](const Tensor& x, double factor) { return full({}, x.item<double>() * factor); };
  const auto tripled =
      custom_gradient([&](const Tensor& x) { return on_host(x, 3); },
                      [&](const Tensor& dy, const Tensor&, const Tensor&) { return on_host(dy, 3); },
                      [](const Tensor& dx, const Tensor&, const Tensor&) { return dx * 3; });
  const Tensor x = tensor({1.F, 2.F});
  CHECK_FINE(difference(jvp(vmap(tripled), x, x).tangent, x * 3));
  CHECK_FINE(difference(jacobian([&](const Tensor& u) { return tripled(u) * x; })(ones({})), x * 3));

  const auto product = custom_gradient(
      [](const Tensor& a, const Tensor& b) { return a * b; },
      [](const Tensor&, const Tensor&, const Tensor&, const Tensor&) { return std::array<Tensor, 2>(); },
      [](const std::array<Tensor, 2>& d, const Tensor&, const Tensor& a, const Tensor& b) {
        return d[0] * b + a * d[1];
      });
  CHECK_FINE(
      difference(jvp(vmap(product, {.require_trace = true}), std::array{x, x + 1}, std::array{x, x}).tangent,
                 x * (2 * x + 1)));
  const auto wrong = custom_gradient([](const Tensor& a) { return a; },
                                     [](const Tensor& dy, const Tensor&, const Tensor&) { return dy; },
                                     [](const Tensor&, const Tensor&, const Tensor&) { return ones({3}); });
  CHECK_REFUSED(GradientError, "the tangent of result 0 is float32 [3]", jvp(wrong, x, x));
}

}  // namespace
}  // namespace reel::test
