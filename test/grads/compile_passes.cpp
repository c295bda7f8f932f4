// Which kernels a compiled function runs.

#include <cmath>
#include <string>

#include <reel/reel.hpp>

#include "support/array.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/kernel_log.hpp"

namespace reel::test {
namespace {

/// Checks that `f` compiles to its own results, and gives the kernels of a warm call.
template <class F, class... Tensors>
std::string compiled_kernels(const F& f, const Tensors&... x) {
  const auto compiled = compile(f);
  CHECK_FINE(difference(compiled(x...), f(x...), {2e-5, 2e-6}));
  return kernels_of([&] { compiled(x...); });
}

TEST_CASE("constants are folded, and dead and repeated calls dropped", "[compile]") {
  const auto f = [](const Tensor& x) {
    cumsum(x, 0);
    return concat({softmax(x), softmax(x) * sum(exp(arange(3.F)))}, 0);
  };
  CHECK(compiled_kernels(f, random_normal({2, 3})) == "softmax multiply concat");
  const auto zeros_differ = [](const Tensor& x) { return stack({1 / (x * 0.0), 1 / (x * -0.0)}); };
  CHECK_FINE(difference(compile(zeros_differ)(ones({})), {2}, {inf, -inf}));
}

/// Its `operator==` is declared, and does not compile.
struct FirstOfTables {
  static constexpr std::string_view name = "first_of_tables";
  std::vector<Tensor> tables;
  bool operator==(const FirstOfTables&) const = default;
};

TEST_CASE("a user's kernel is not asked to compare itself", "[compile]") {
  CHECK(detail::kernel_type<FirstOfTables>.equal == nullptr);
}

TEST_CASE("element-wise calls become one, across reshapes and with bools between them", "[compile]") {
  const Tensor row = random_normal({4});
  const auto chain = [&](const Tensor& x) {
    const Tensor y = reshape(tanh(x) + row, {3, 2, 4});
    return where(y > 0, y * row, pow(y, 2));
  };
  CHECK(compiled_kernels(chain, random_normal({6, 4})) == "fused");
  CHECK(compiled_kernels([](const Tensor& x) { return exp(x) > 1; }, row) == "fused cast");
  CHECK(compiled_kernels(
            [](const Tensor& x) {
              const Tensor y = exp(x) + 1;
              return y * transpose(y);
            },
            random_normal({3, 3})) == "fused multiply");
}

TEST_CASE("a product takes in its bias, batch norm, residual and activation", "[compile]") {
  for (const Device& device : cpu_devices()) {
    const DeviceScope scope(device);
    // Plain, by Winograd's method with each size of tile, depthwise, in groups, and with few columns.
    for (const Dims& sizes : {Dims{9, 5, 1}, {7, 40, 1}, {29, 72, 1}, {11, 20, 20}, {6, 36, 2}, {40, 3, 1}}) {
      const std::int64_t channels = sizes[1];
      nn::Sequential block(nn::Conv2d(channels, channels, 3, {.padding = 1, .groups = sizes[2]}),
                           nn::BatchNorm(channels));
      const Tensor x = random_normal({1, sizes[0], sizes[0], channels});
      block(x * 2 + 1, nn::training);
      const auto f = [&](const Tensor& t) { return nn::HardSwish()(block(t) + t); };
      CHECK(compiled_kernels(f, x) == "fused_conv");
    }
    const Variable w(random_normal({2100, 1100}, 0, 0.02));
    const Variable bias(random_normal({1100}));
    const auto dense = [&](const Tensor& x, const Tensor& skip) {
      const Tensor y = matmul(x, w) + bias;
      return y * sigmoid(y * 1.5) + skip * bias;
    };
    CHECK(compiled_kernels(dense, random_normal({2, 3, 2100}), random_normal({2, 3, 1100})) ==
          "fused_matmul");
  }
}

TEST_CASE("on Vulkan a product takes in its bias and activation", "[compile][vulkan]") {
  const DeviceScope scope(vulkan_test_devices().front());
  const Tensor w = random_normal({5, 7});
  const Tensor bias = random_normal({7});
  CHECK(compiled_kernels([&](const Tensor& x) { return clip(matmul(x, w) + bias, 0, 6); },
                         random_normal({3, 5})) == "fused_matmul");
  CHECK(compiled_kernels([&](const Tensor& x) { return silu(matmul(x, w) + bias) * 2; },
                         random_normal({3, 5})) == "fused_matmul");
}

TEST_CASE("norms that are spelled out are recognized, and their like are not", "[compile]") {
  const Tensor scale = random_normal({6});
  const Tensor offset = random_normal({6});
  const Tensor x = random_normal({6, 6}, 3, 2);
  const auto layer = [&](int mean_axis, int spread_axis, bool keep) {
    return [=](const Tensor& t) {
      const Tensor centred = t - mean(t, mean_axis, {true});
      return centred / sqrt(mean(pow(centred, tensor(2.F)), spread_axis, {keep}) + 1e-5) * scale + offset;
    };
  };
  CHECK(compiled_kernels(layer(-1, -1, true), x) == "layer_norm");
  CHECK(compiled_kernels(layer(0, -1, true), x) == "sum subtract layer_norm");
  CHECK(compiled_kernels(layer(-1, 0, true), x).find("layer_norm") == std::string::npos);
  CHECK(compiled_kernels(layer(-1, -1, false), x).find("layer_norm") == std::string::npos);
  const auto rms = [&](const Tensor& t) {
    return scale * (t * reciprocal(sqrt(1e-6 + mean(t * t, -1, {true}))));
  };
  CHECK(compiled_kernels(rms, x) == "layer_norm");
}

TEST_CASE("attention that is spelled out is recognized", "[compile]") {
  const Tensor q = random_normal({2, 3, 10, 4});
  const Tensor k = random_normal({2, 3, 12, 4});
  const Tensor v = random_normal({2, 3, 12, 5});
  const Tensor seen = reshape(arange(24) % 5 > 0, {2, 1, 1, 12});
  const auto added = [&](const Tensor& a, const Tensor& b, const Tensor& c) {
    const Tensor p = softmax(where(seen, 0.0, -inf) + matmul(a * 0.5, swapaxes(b, 2, 3) * 0.7));
    return matmul(where(isnan(p), 0, p), c);
  };
  CHECK(compiled_kernels(added, q, k, v) == "attention");
  const auto chosen = [&](double filler) {
    return [&, filler](const Tensor& a, const Tensor& b, const Tensor& c) {
      const Tensor scores = matmul(flatten(a, 0, 1), flatten(b, 0, 1), {.transpose_b = true}) / 2;
      return matmul(flatten(softmax(where(seen, reshape(scores, {2, 3, 10, 12}), filler)), 0, 1),
                    flatten(c, 0, 1));
    };
  };
  CHECK(compiled_kernels(chosen(-inf), q, k, v) == "attention");
  CHECK(compiled_kernels(chosen(-1), q, k, v).find("attention") == std::string::npos);
  const auto down_the_queries = [](const Tensor& a, const Tensor& b, const Tensor& c) {
    return matmul(softmax(matmul(a, b, {.transpose_b = true}), 2), c);
  };
  CHECK(compiled_kernels(down_the_queries, q, k, v).find("attention") == std::string::npos);
}

TEST_CASE("intermediate values share one buffer, which a call gives back", "[compile]") {
  const Device device = make_cpu_device({.threads = 1});
  const Tensor x = random_normal({256, 256}, 0, 1, {.device = device});
  const auto f = compile([](Tensor t) {
    for (int i = 0; i < 10; ++i) t = cumsum(softmax(t), 0);
    return sum(t);
  });
  f(x);
  const std::int64_t before = device.memory().live_bytes;
  device.reset_peak_memory();
  f(x);
  CHECK(device.memory().live_bytes == before);
  CHECK(device.memory().peak_bytes - before < 3 * x.size() * std::int64_t{sizeof(float)});
}

}  // namespace
}  // namespace reel::test
