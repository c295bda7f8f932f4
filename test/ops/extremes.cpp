// Inputs at the ends of the range of floats, where a careless formula is silently wrong.

#include <cmath>
#include <limits>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

constexpr float infinite = std::numeric_limits<float>::infinity();
constexpr Shape scalar;

void check_spreads() {
  CHECK_FINE(difference(variance(tile(tensor({1000000.5F, 1000001.5F}), {2048})), scalar, {0.25}));
  CHECK_FINE(difference(stddev(tensor({-3e19F, 3e19F})), scalar, {3e19}));
  CHECK_FINE(difference(stddev(tensor({-3e-30F, 3e-30F})) * 1e30, scalar, {3}));
  CHECK_FINE(difference(variance(tile(tensor({-1e19F, 1e19F}), {8})), scalar, {1e38}));
  CHECK(moments(tensor({1.F, infinite})).mean.item<float>() == infinite);

  std::vector gradients{tensor({3e19F}), tensor({4e19F})};
  CHECK_FINE(difference(nn::clip_by_global_norm(gradients, 1), scalar, {5e19}));
  CHECK_FINE(difference(concat(gradients), {2}, {0.6, 0.8}));
  CHECK_FINE(difference(nn::cosine_distance(tensor({{3e19F, 4e19F}}), tensor({{4e19F, 3e19F}})), scalar, {0.04}));
}

void check_zero_times_infinity() {
  const Tensor first = tensor({1.F, 0.F});
  CHECK(nn::mean_squared_error(first, tensor({3.F, 1e25F}), {.weights = first}).item<float>() == 4);
  CHECK(nn::mean_absolute_error(first, tensor({3.F, infinite}), {.weights = first}).item<float>() == 2);
  CHECK(nn::sigmoid_cross_entropy(tensor({infinite, -infinite}), first).item<float>() == 0);
  CHECK(nn::log_loss(first, first, {.epsilon = 0}).item<float>() == 0);

  const Tensor ends = tensor({-infinite, infinite});
  const std::vector<double> rectified{0, infinite};
  for (const Tensor& y :
       {silu(ends), gelu(ends), nn::Mish()(ends), nn::HardSwish()(ends), nn::GeluTanh()(ends)})
    CHECK(values_of(y) == rectified);
  for (const auto activation : {silu, gelu})
    CHECK(values_of(grad([&](const Tensor& x) { return activation(x); })(ends)) == std::vector<double>{0, 1});
}

void check_ranges() {
  const Tensor x = tensor({88.5F});
  for (const Tensor& y : {exp(x), expm1(x)}) CHECK_FINE(difference(y, {1}, {std::exp(88.5)}));
  const Tensor beyond = tensor({89.25F});
  for (const Tensor& y : {sinh(beyond), cosh(beyond)}) CHECK_FINE(difference(y, {1}, {std::cosh(89.25)}));
  CHECK(values_of(expm1(tensor({-infinite, 89.F}))) == std::vector<double>{-1, infinite});
}

void check_extremes(const Device& device) {
  const DeviceScope scope(device);
  INFO(device.description());
  check_spreads();
  check_zero_times_infinity();
  check_ranges();
}

TEST_CASE("extreme inputs give results that fit", "[extremes]") {
  for (const Device& device : cpu_devices()) {
    check_extremes(device);
    const Tensor x = tensor({709.75}, {.dtype = DType::float64, .device = device});
    for (const Tensor& y : {exp(x), expm1(x)}) CHECK_FINE(difference(y, {1}, {std::exp(709.75)}, {1e-14, 0}));
  }
}

TEST_CASE("extreme inputs give results that fit on Vulkan", "[extremes][vulkan]") {
  check_extremes(vulkan_test_devices().front());
}

}  // namespace
}  // namespace reel::test
