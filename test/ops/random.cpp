#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <reel/cpu_device.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"
#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Random numbers");

/// A random op with all but its shape and options chosen.
using Sampler = std::function<Tensor(const Shape&, const RandomOptions&)>;

Tensor sample(const Sampler& sampler, const Shape& shape, RandomOptions options = {}) {
  Generator generator(0x123456789ABCDEF, 0x100000002);
  options.generator = &generator;
  return sampler(shape, options);
}

Sampler uniform(double low, double high) {
  return [=](const Shape& shape, const RandomOptions& options) {
    return random_uniform(shape, low, high, options);
  };
}
Sampler whole(std::int64_t low, std::int64_t high) {
  return [=](const Shape& shape, const RandomOptions& options) {
    return random_uniform_int(shape, low, high, options);
  };
}
Sampler normal(double mean, double stddev) {
  return [=](const Shape& shape, const RandomOptions& options) {
    return random_normal(shape, mean, stddev, options);
  };
}
Sampler truncated(double mean, double stddev) {
  return [=](const Shape& shape, const RandomOptions& options) {
    return truncated_normal(shape, mean, stddev, options);
  };
}
Sampler gamma(double alpha, double beta) {
  return [=](const Shape& shape, const RandomOptions& options) {
    return random_gamma(shape, alpha, beta, options);
  };
}

/// That every device draws what one thread of the CPU does, and that this lies from `low` to `high`.
void check_stream(Record& record, const Sampler& sampler, double low, double high,
                  DType dtype = DType::float32) {
  for (const Shape& shape : {Shape{2, 3}, Shape{}, Shape{0, 2}, Shape{2501}}) {
    record.check(
        {}, [=](Tensors) { return sample(sampler, shape); },
        [=](Arrays) {
          Array drawn(shape, values_of(sample(sampler, shape, {.device = make_cpu_device({.threads = 1})})));
          for (double& value : drawn.values()) value = value >= low && value <= high ? value : inf;
          return drawn;
        },
        {.dtype = dtype});
  }
}

REEL_RECORD(random_uniform, .tfjs = "randomUniform", .torch = "rand") {
  check_stream(record, uniform(-1, 3), -1, std::nextafter(3, 0));
  // Half of these round to the bound that is left out.
  record.check(
      {}, [narrow = uniform(0x1p23, 0x1p23 + 1)](Tensors) { return sample(narrow, {99}); },
      [](Arrays) { return Array({99}, 0x1p23); }, {.tolerance = exact});
  record.refuses("random_uniform: low is 1 and high is 0", [] { return random_uniform({2}, 1, 0); });
  record.refuses("finite in float32", [] { return random_uniform({2}, -3e38, 3e38); });
  record.refuses("random_uniform: the dtype is int32",
                 [] { return random_uniform({2}, 0, 1, {.dtype = DType::int32}); });
}

REEL_RECORD(random_uniform_int, .tfjs = "randomUniformInt", .torch = "randint") {
  check_stream(record, whole(-3, 4), -3, 3, DType::int32);
  check_stream(record, whole(7, 8), 7, 7, DType::int32);
  // Half of all words are rejected.
  check_stream(record, whole(-1, 2147483648), -1, 2147483647, DType::int32);
  check_stream(record, whole(-2147483648, 2147483648), -0x1p31, 2147483647, DType::int32);
  record.refuses("random_uniform_int: low is 1 and high is 1", [] { return random_uniform_int({2}, 1, 1); });
  record.refuses("high is 2147483649", [] { return random_uniform_int({2}, 0, 2147483649); });
  record.refuses("expected int32", [] { return random_uniform_int({2}, 0, 1, {.dtype = DType::float32}); });
}

REEL_RECORD(random_normal, .tfjs = "randomNormal", .torch = "randn, normal") {
  check_stream(record, normal(1, 2), -11, 13);
  record.refuses("random_normal: stddev is -1", [] { return random_normal({2}, 0, -1); });
  record.refuses("random_normal: mean is nan", [] { return random_normal({2}, NAN); });
}

REEL_RECORD(truncated_normal, .tfjs = "truncatedNormal", .torch = "nn.init.trunc_normal_") {
  check_stream(record, truncated(1, 2), -3, 5);
  record.refuses("truncated_normal: stddev is -1", [] { return truncated_normal({2}, 0, -1); });
  record.refuses("truncated_normal: shape [-1]", [] { return truncated_normal({-1}); });
}

REEL_RECORD(random_gamma, .tfjs = "randomGamma", .torch = "distributions.Gamma") {
  constexpr double least = std::numeric_limits<float>::min();
  check_stream(record, gamma(2, 0.5), least, 60);
  check_stream(record, gamma(0.3, 1), least, 30);
  check_stream(record, gamma(1e-3, 1), least, 30);
  check_stream(record, gamma(1e8, 1e4), 9994, 10006);
  record.refuses("random_gamma: alpha is 0", [] { return random_gamma({2}, 0); });
  record.refuses("beta is nan", [] { return random_gamma({2}, 1, NAN); });
}

Tensor classes_of(const Tensor& logits, std::int64_t samples) {
  Generator generator(5);
  return multinomial(logits, samples, {&generator});
}

REEL_RECORD(multinomial, .tfjs = "multinomial", .torch = "multinomial") {
  const auto certain = [&](const Input& logits, const Shape& shape, const Array& classes) {
    record.check(
        {logits}, [=](Tensors x) { return classes_of(x[0], shape.back()); },
        [=](Arrays) { return tabulate(shape, [&](const Index& i) { return classes[i]; }); },
        {.dtype = DType::int32});
  };
  certain(given({2, 3}, {0, 99, 0, 99, 0, 0}), {2, 4}, Array({2, 1}, {1, 0}));
  certain(given({4}, {-inf, -inf, -1e30, -inf}), {2500}, Array({}, 2));
  certain(given({2, 2, 2}, {-inf, -inf, NAN, 0, inf, 0, -inf, 1e30}), {2, 2, 3},
          Array({2, 2, 1}, {-1, -1, -1, 1}));
  certain(real({2, 3}), {2, 0}, Array());
  record.refuses("multinomial: logits have shape [2, 0]", [] { return multinomial(ones({2, 0}), 1); });
  record.refuses("multinomial: samples is -1", [] { return multinomial(ones({2}), -1); });
}

REEL_RECORD(random_permutation, .torch = "randperm") {
  for (const int count : {5, 0, 1000}) {
    record.check(
        {}, [=](Tensors) { return sort(random_permutation(count)); },
        [=](Arrays) { return tabulate({count}, [](const Index& i) { return static_cast<double>(i[0]); }); },
        {.dtype = DType::int32});
  }
  record.refuses("random_permutation: count is -1", [] { return random_permutation(-1); });
}

TEST_CASE("the stream is Philox4x32-10", "[random]") {
  // The known answers that come with Random123.
  using Words = std::array<std::uint32_t, 4>;
  CHECK(RandomStream{0, 0}.block(0) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(RandomStream{~0ULL, ~0ULL}.block(~0ULL) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(RandomStream{0x299f31d0a4093822, 0x0370734413198a2e}.block(0x85a308d3243f6a88) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  Generator generator(0);
  CHECK(values_of(random_uniform({2}, 0, 0x1p24, {.generator = &generator})) ==
        std::vector<double>{0x6627e8, 0xe169c5});
}

TEST_CASE("uniform numbers have the same bits on processors with and without fused products", "[random]") {
  const Tensor product = 3 * sample(uniform(0, 1), {999});
  CHECK(values_of(sample(uniform(-1, 2), {999})) == values_of(product - 1));
}

TEST_CASE("a random op takes one stream, and a refused one none", "[random]") {
  Generator generator(1);
  for (const Sampler& sampler : {uniform(0, 1), whole(0, 1000), normal(0, 1), truncated(0, 1), gamma(1, 1)}) {
    const std::uint64_t draws = generator.draws();
    CHECK_THROWS_AS(sampler({-1}, {.generator = &generator}), InvalidArgument);
    CHECK(values_of(sampler({9}, {.generator = &generator})) !=
          values_of(sampler({9}, {.generator = &generator})));
    CHECK(generator.draws() == draws + 2);
  }
}

/// The greatest distance between the distribution of `x` and `cdf`, times the root of its size. For numbers
/// truly drawn from `cdf`, it exceeds 1.95 one time in a thousand (Kolmogorov).
double misfit(const Tensor& x, const std::function<double(double)>& cdf) {
  const std::vector<double> sorted = values_of(sort(x));
  const auto count = static_cast<double>(sorted.size());
  double distance = 0;
  double below = 0;
  for (const double value : sorted) {
    const double gap = cdf(value) - below++ / count;
    distance = std::max({distance, gap, 1 / count - gap});
  }
  return distance * std::sqrt(count);
}

/// How far the counts of 0, 1, ... in `x` are from `probabilities`, at most, in standard deviations.
double miscount(const Tensor& x, const std::vector<double>& probabilities) {
  const auto count = static_cast<double>(x.size());
  double distance = 0;
  int value = 0;
  for (const double p : probabilities) {
    const double excess = sum(equal(x, value++)).item<double>() - count * p;
    if (excess != 0) distance = std::max(distance, std::abs(excess) / std::sqrt(count * p * (1 - p)));
  }
  return distance;
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

TEST_CASE("real numbers follow their distributions", "[random]") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const auto draw = [&](const Sampler& sampler) { return sample(sampler, {60000}, {dtype}); };
    CHECK(misfit(draw(uniform(-1, 3)), [](double x) { return (x + 1) / 4; }) < 1.95);
    CHECK(misfit(draw(normal(1, 2)), [](double x) { return normal_cdf((x - 1) / 2); }) < 1.95);
    CHECK(misfit(draw(truncated(1, 2)), [](double x) {
            return (normal_cdf((x - 1) / 2) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2));
          }) < 1.95);
    CHECK(misfit(draw(gamma(0.5, 1)), [](double x) { return std::erf(std::sqrt(x)); }) < 1.95);
    CHECK(misfit(draw(gamma(1, 3)), [](double x) { return 1 - std::exp(-3 * x); }) < 1.95);
    CHECK(misfit(draw(gamma(3, 1)), [](double x) { return 1 - std::exp(-x) * (1 + x + x * x / 2); }) < 1.95);
    CHECK(misfit(draw(gamma(1e6, 1)), [](double x) { return normal_cdf((x - 1e6) / 1e3); }) < 1.95);
    // The two numbers of a Box-Muller pair are independent, so their sum is normal too.
    CHECK(misfit(sum(reshape(draw(normal(0, 1)), {-1, 2}), 1),
                 [](double x) { return normal_cdf(x / std::numbers::sqrt2); }) < 1.95);
  }
}

TEST_CASE("a truncated normal is the inverse of its distribution function", "[random]") {
  const RandomOptions precise{DType::float64};
  const double mass = std::erf(std::numbers::sqrt2);
  CHECK_FINE(difference(erf(sample(truncated(0, 1), {999}, precise) / std::numbers::sqrt2),
                        sample(uniform(-mass, mass), {999}, precise), {1e-14, 0}));
}

TEST_CASE("integers, classes and orders follow their distributions", "[random]") {
  const std::vector<double> thirds(3, 1.0 / 3);
  CHECK(miscount(sample(whole(-1, 2), {60000}) + 1, thirds) < 4);
  // Over 3 2^30 numbers, scaling a word would favour one residue, and its remainder the lowest third.
  const Tensor wide = sample(whole(-(3 << 29), 3 << 29), {60000});
  CHECK(miscount(wide % 3, thirds) < 4);
  CHECK(miscount(floor_divide(floor_divide(wide, 1 << 29) + 3, 2), thirds) < 4);

  const std::vector<double> p{0, 0.1, 0, 0.65, 0.25, 0};
  const Tensor logits = cast(log(tensor(p)) + 40, DType::float32);
  CHECK(miscount(classes_of(logits, 60000), p) < 4);
  CHECK(miscount(classes_of(broadcast_to(logits, {20000, 6}), 1), p) < 4);

  Generator generator(3);
  std::vector<Tensor> orders(3000);
  for (Tensor& order : orders) order = random_permutation(3, {.generator = &generator});
  const Tensor pairs = matmul(stack(orders), tensor({3, 1, 0}));
  constexpr double sixth = 1.0 / 6;
  CHECK(miscount(pairs, {0, sixth, sixth, sixth, 0, sixth, sixth, sixth, 0}) < 4);
}

}  // namespace
}  // namespace reel::test
