// Inputs at the ends of the range of floats, where a careless formula is silently wrong.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <reel/reel.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

constexpr float infinite = std::numeric_limits<float>::infinity();
constexpr Shape scalar;

using UnaryOp = std::function<Tensor(const Tensor&)>;

/// How far the farthest element of `got` is from `expected`, relative to that element and to a typical one.
/// A few outliers must not excuse the others.
double relative_error(const Tensor& got, const Tensor& expected) {
  const std::vector<double> wanted = values_of(expected);
  std::vector<double> sizes = values_of(abs(expected));
  std::ranges::sort(sizes);
  const double typical = sizes[sizes.size() * 3 / 4] + 1e-35;
  const std::vector<double> values = values_of(got);
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == static_cast<float>(wanted[i])) continue;
    const double error = std::abs(values[i] - wanted[i]) / (std::abs(wanted[i]) + typical);
    worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
  }
  return worst;
}

/// The gradient that flows into an op.
enum class Flow : std::uint8_t { none, varied, equal };

/// `op` in float32 on the default device, and its gradient, against float64, whose range and digits suffice.
void check_against_float64(const char* what, const Tensor& x, const UnaryOp& op, Flow flow = Flow::varied) {
  const auto results = [&](const Tensor& input) {
    const DeviceScope scope(input.device());
    GradientTape tape;
    tape.watch(input);
    const Tensor y = op(input);
    if (flow == Flow::none) return std::pair(y, y);
    const Tensor dy = flow == Flow::equal ? full(y.shape(), 0.1F)
                                          : reshape(mod(arange(y.size()), 7), y.shape()) / 8.F + 0.5;
    return std::pair(y, tape.gradient(y, input, {cast(dy, y.dtype())}));
  };
  const auto [y, dx] = results(x);
  const auto [exact_y, exact_dx] = results(cast(x.to(cpu()), DType::float64));
  INFO(what);
  CHECK(relative_error(y, exact_y) < 1e-5);
  CHECK(relative_error(dx, exact_dx) < 1e-5);
}

#define CHECK_AS_FLOAT64(input, expression, ...)        \
  check_against_float64(#input ": " #expression, input, \
                        [&](const Tensor& x) { return expression; } __VA_OPT__(, ) __VA_ARGS__)

Tensor tenths(const Tensor& like, const Shape& shape) { return full(shape, 0.1F, {like.dtype()}); }

void check_normalizations() {
  Generator generator(1);
  const Tensor normal = random_normal({16000}, 0, 1, {.generator = &generator});
  const Tensor outlier = concat({tensor({1e4F}), index(normal, {Range{.start = 1}})});
  const auto batch = [](const Tensor& x) { return batch_norm_training(reshape(x, {-1, 2})); };
  for (const Tensor& values : {outlier, normal + 1000000.3, normal * 1e18}) {
    INFO(values_of(values)[1]);
    CHECK_AS_FLOAT64(values, layer_norm(x));
    CHECK_AS_FLOAT64(values, rms_norm(x));
    CHECK_AS_FLOAT64(values, batch(x).y);
    CHECK_AS_FLOAT64(values, batch(x).variance);
    CHECK_AS_FLOAT64(values, variance(x));
    CHECK_AS_FLOAT64(values, stddev(x));
  }
  const Tensor others = index(layer_norm(outlier), {Range{.start = 1}});
  const Tensor exact_others = index(layer_norm(cast(outlier.to(cpu()), DType::float64)), {Range{.start = 1}});
  CHECK_FINE(difference(others, exact_others, {0, 1e-6}));

  const Tensor vast = (abs(normal) + 1) * 1e36;
  CHECK_AS_FLOAT64(vast, mean(x));
  CHECK_AS_FLOAT64(vast, stddev(x), Flow::none);
  CHECK_AS_FLOAT64(vast, layer_norm(x), Flow::none);
  CHECK_AS_FLOAT64(vast, batch(x).y, Flow::none);
  CHECK_AS_FLOAT64(normal * 1e-25, stddev(x));
  CHECK(values_of(layer_norm(full({64}, 3e38))) == std::vector<double>(64, 0));
}

void check_partial_results() {
  CHECK(prod(arange(0., 100.)).item<float>() == 0);
  CHECK(prod(tile(tensor({0.5F, 2.F}), {256})).item<float>() == 1);
  CHECK(prod(tile(tensor({0x1p-100F, 0x1p100F}), {300'000})).item<float>() == 1);
  CHECK(values_of(prod(full({2, 50}, -1e30), 1)) == std::vector<double>{infinite, infinite});
  CHECK(std::isnan(prod(tensor({0.F, infinite})).item<float>()));
  CHECK(values_of(cumprod(arange(0., 300.))) == std::vector<double>(300, 0));
  CHECK(sum(tile(tensor({0x1p127F, -0x1p127F}), {512})).item<float>() == 0);
  CHECK(sum(full({3}, 3e38)).item<float>() == infinite);

  // The running product stays in range, but that of the middle part does not.
  const Tensor dip = concat({full({64}, 0.35), full({64}, 6.), full({64}, 0.5)});
  CHECK_AS_FLOAT64(dip, prod(x));
  CHECK_AS_FLOAT64(dip, cumprod(x), Flow::none);
  CHECK_AS_FLOAT64(arange(0., 100.), prod(x));
  CHECK_AS_FLOAT64(tensor({1e-30F, 1e-30F, 1e30F, 1e30F}), prod(x));
}

/// Equal terms are the worst case, since their roundings all go one way.
void check_long_sums() {
  const Tensor pixels = full({1, 1, 2, 1}, 0.1F);
  CHECK_AS_FLOAT64(pixels, resize_nearest(x, {1, 480'000}), Flow::equal);
  CHECK_AS_FLOAT64(pixels, resize_nearest(x, {40'000, 1}), Flow::equal);
  CHECK_AS_FLOAT64(pixels, resize_bilinear(x, {1, 40'000}), Flow::equal);
  CHECK_AS_FLOAT64(pixels, resize_bilinear(x, {40'000, 1}), Flow::equal);
  const Tensor line = full({1, 1, 4000, 1}, 0.1F);
  CHECK_AS_FLOAT64(line, avg_pool2d(x, {1, 4000}), Flow::equal);
  CHECK_AS_FLOAT64(line, avg_pool2d(swapaxes(x, 1, 2), {4000, 1}), Flow::equal);
  CHECK_AS_FLOAT64(line, avg_pool2d(x, {1, 2000}, {.strides = 1}), Flow::equal);
  CHECK_AS_FLOAT64(line, frame(flatten(x), 2000, 1), Flow::equal);
  CHECK_AS_FLOAT64(full({1, 1, 20'000, 2}, 0.1F), depthwise_conv2d(x, tenths(x, {1, 19'990, 2, 1})),
                   Flow::none);
  CHECK_AS_FLOAT64(full({16'000, 4}, 0.1F), attention(tenths(x, {2, 4}), tenths(x, {16'000, 4}), x),
                   Flow::equal);
  CHECK_AS_FLOAT64(full({2, 4}, 0.1F), attention(tenths(x, {16'000, 4}), tenths(x, {2, 4}), x), Flow::equal);
}

void check_spreads() {
  CHECK_FINE(difference(variance(tile(tensor({1000000.5F, 1000001.5F}), {2048})), scalar, {0.25}));
  CHECK_FINE(difference(stddev(tensor({-3e19F, 3e19F})), scalar, {3e19}));
  CHECK_FINE(difference(stddev(tensor({-3e-30F, 3e-30F})) * 1e30, scalar, {3}));
  CHECK_FINE(difference(variance(tile(tensor({-1e19F, 1e19F}), {8})), scalar, {1e38}));
  CHECK(moments(tensor({1.F, infinite})).mean.item<float>() == infinite);

  std::vector gradients{tensor({3e19F}), tensor({4e19F})};
  CHECK_FINE(difference(nn::clip_by_global_norm(gradients, 1), scalar, {5e19}));
  CHECK_FINE(difference(concat(gradients), {2}, {0.6, 0.8}));
  CHECK_FINE(
      difference(nn::cosine_distance(tensor({{3e19F, 4e19F}}), tensor({{4e19F, 3e19F}})), scalar, {0.04}));
}

void check_zero_times_infinity() {
  const Tensor first = tensor({1.F, 0.F});
  CHECK(nn::mean_squared_error(first, tensor({3.F, 1e25F}), {.weights = first}).item<float>() == 4);
  CHECK(nn::mean_absolute_error(first, tensor({3.F, infinite}), {.weights = first}).item<float>() == 2);
  CHECK(nn::sigmoid_cross_entropy(tensor({infinite, -infinite}), first).item<float>() == 0);
  CHECK(nn::log_loss(first, first, {.epsilon = 0}).item<float>() == 0);

  // What has no weight may be anything, and gets a gradient of 0.
  for (const float bad : {infinite, -infinite, NAN}) {
    const Tensor spoilt = tensor({3.F, bad});
    for (const auto loss : {nn::mean_squared_error, nn::mean_absolute_error, nn::hinge_loss}) {
      const auto [value, slope] =
          value_and_grad([&](const Tensor& p) { return loss(p, spoilt, {.weights = first}); })(spoilt + 1);
      CHECK(value.item<float>() == loss(tensor({4.F}), tensor({3.F}), {}).item<float>());
      CHECK(values_of(slope)[1] == 0);
    }
    const auto entropy = [&](const Tensor& logits) {
      return nn::cross_entropy(logits, tensor({0, 0}), {.weights = first});
    };
    CHECK_FINE(difference(grad(entropy)(tensor({{0.F, 0.F}, {bad, bad}})), {2, 2}, {-0.5, 0.5, 0, 0}));
  }

  const Tensor ends = tensor({-infinite, infinite});
  const std::vector<double> rectified{0, std::numeric_limits<double>::infinity()};
  for (const UnaryOp& activation : std::initializer_list<UnaryOp>{
           silu, gelu, nn::Mish::forward, nn::HardSwish::forward, nn::GeluTanh::forward,
           [](const Tensor& x) { return leaky_relu(x, 0); }}) {
    CHECK(values_of(activation(ends)) == rectified);
    CHECK(values_of(grad(activation)(tensor({-infinite, -1e30F, 1e30F, infinite}))) ==
          std::vector<double>{0, 0, 1, 1});
    CHECK(std::isnan(activation(tensor(NAN)).item<float>()));
  }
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
  check_normalizations();
  check_partial_results();
  check_long_sums();
  check_zero_times_infinity();
  check_ranges();
}

TEST_CASE("extreme inputs give results that fit", "[extremes][long]") {
  for (const Device& device : cpu_devices()) {
    check_extremes(device);
    const Tensor x = tensor({709.75}, {.dtype = DType::float64, .device = device});
    for (const Tensor& y : {exp(x), expm1(x)}) CHECK_FINE(difference(y, {1}, {std::exp(709.75)}, {1e-14, 0}));
    const Tensor wide = tile(tensor({0x1p-900, 0x1p900}, {.dtype = DType::float64, .device = device}), {64});
    CHECK(prod(wide).item<double>() == 1);
    CHECK_FINE(difference(mean(wide * 0x1p123), scalar, {0x1p1022}));
  }
}

TEST_CASE("extreme inputs give results that fit on Vulkan", "[extremes][vulkan][long]") {
  check_extremes(vulkan_test_devices().front());
}

}  // namespace
}  // namespace reel::test
