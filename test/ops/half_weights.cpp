// Products whose right side is float16 or bfloat16.

#include <cstdint>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace reel::test {
namespace {

void check_half_products(const Device& device) {
  const DeviceScope scope(device);
  for (const DType half : {DType::float16, DType::bfloat16}) {
    for (const Shape& sizes : {Shape{1, 67, 45}, Shape{3, 9, 1100}, Shape{21, 70, 259}, Shape{2, 1, 5},
                               Shape{7, 5, 1}, Shape{20, 72, 64}, Shape{2, 0, 3}}) {
      for (const bool transposed : {false, true}) {
        INFO(half << " " << sizes << " " << transposed);
        const Tensor x = random_normal({sizes[0], sizes[1]});
        const Tensor w =
            cast(random_normal(transposed ? Shape{sizes[2], sizes[1]} : Shape{sizes[1], sizes[2]}), half);
        const MatmulOptions options{
            .transpose_b = transposed, .bias = random_normal({sizes[2]}), .activation = Activation::relu()};
        const auto check = [&](const Tensor& weights) {
          const auto with = [&](const Tensor& b) {
            return value_and_grad([&](const Tensor& a) { return square(matmul(a, b, options)); })(x);
          };
          const auto [y, dx] = with(weights);
          const auto [expected, expected_dx] = with(cast(weights, DType::float32));
          CHECK_FINE(difference(y, expected, {1e-4, 1e-4}));
          CHECK_FINE(difference(dx, expected_dx, {1e-4, 1e-4}));
          const auto compiled = compile([&](const Tensor& a) { return square(matmul(a, weights, options)); });
          CHECK_FINE(difference(compiled(x), expected, {1e-4, 1e-4}));
        };
        check(w);
        check(flip(w, 0));
        check(flip(w, {0, 1}));
      }
    }
  }
}

TEST_CASE("products read 16-bit weights", "[precision]") {
  for (const Device& device : cpu_devices()) check_half_products(device);
  check_half_products(fine_grained_cpu(3));
}

TEST_CASE("products on Vulkan take 16-bit weights", "[precision][vulkan]") {
  const Device device = vulkan_test_devices().front();
  device.set_strict(true);
  check_half_products(device);
}

TEST_CASE("products widen every float16 exactly", "[precision]") {
  std::vector<Float16> every(1U << 16U);
  for (std::uint16_t bits = 0; Float16 & value : every) value.bits = bits++;
  for (const Device& device : cpu_devices()) {
    const Tensor w = from_values(every, {every.size(), 1}, {.device = device});
    CHECK_FINE(difference(matmul(ones({1}, {.device = device}), w, {.transpose_b = true}),
                          flatten(cast(w, DType::float32)), exact));
  }
}

TEST_CASE("a frozen 16-bit layer under a trained adapter is never held in float32", "[precision]") {
  const Device device = make_cpu_device({.threads = 2});
  const DeviceScope scope(device);
  nn::Linear frozen(1024, 1024);
  frozen.to(DType::bfloat16);
  frozen.set_trainable(false);
  const nn::Sequential adapter(nn::Linear(1024, 2), nn::Linear(2, 1024));
  nn::Adam adam(adapter.parameters());
  const Tensor x = random_normal({8, 1024});
  device.reset_peak_memory();
  for (int step = 0; step < 3; ++step) adam.minimize([&] { return mean(square(frozen(x + adapter(x)))); });
  constexpr std::int64_t float32_weights = 4 << 20;
  CHECK(device.memory().peak_bytes < float32_weights);
}

}  // namespace
}  // namespace reel::test
