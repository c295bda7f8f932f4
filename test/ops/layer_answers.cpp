// What records cannot express about the ops that layers are made of.

#include <cmath>
#include <vector>

#include <reel/gradient_tape.hpp>
#include <reel/nn/loss.hpp>
#include <reel/ops.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

/// The gradient of `sum(f(x))`.
template <class F>
Tensor slope(const Tensor& x, const F& f) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(sum(f(x)), x);
}

TEST_CASE("a dilated convolution has the known gradients", "[conv]") {
  const Tensor x = reshape(tensor({1.f, 2.f, 3.f, 4.f, 5.f}), {5, 1});
  const Tensor w = reshape(tensor({1.f, 10.f}), {2, 1, 1});
  const ConvOptions options{.dilations = 2};
  CHECK_FINE(difference(conv1d(x, w, options), {3, 1}, {31, 42, 53}, exact));
  CHECK_FINE(difference(slope(x, [&](const Tensor& v) { return conv1d(v, w, options); }), {5, 1},
                        {1, 1, 11, 10, 10}, exact));
  CHECK_FINE(difference(slope(w, [&](const Tensor& v) { return conv1d(x, v, options); }), {2, 1, 1}, {6, 12},
                        exact));
}

TEST_CASE("an activation takes no memory beyond the result's", "[conv]") {
  const auto peak = [](const auto& f) {
    cpu().reset_peak_memory();
    f();
    return cpu().memory().peak_bytes;
  };
  const Tensor x = ones({1, 2, 64, 64});
  const Tensor w = ones({1, 1, 2, 256});
  constexpr std::int64_t result_bytes = std::int64_t{64} * 64 * 256 * 4;
  ConvOptions options{.format = DataFormat::channels_first};
  const auto plain = peak([&] { conv2d(x, w, options); });
  options.bias = ones({64, 64});
  options.activation = Activation::elu();
  CHECK(peak([&] { conv2d(x, w, options); }) < plain + result_bytes / 2);
}

TEST_CASE("an average ignores padding, backward too", "[pool]") {
  const auto pool = [](const Tensor& x) {
    return avg_pool1d(x, 2, {.strides = 1, .padding = Padding::same()});
  };
  CHECK_FINE(difference(slope(ones({2, 1}), pool), {2, 1}, {0.5, 1.5}, exact));
}

TEST_CASE("the first of several maxima gets the gradient", "[pool]") {
  const Tensor x = ones({2, 2, 1});
  CHECK_FINE(
      difference(slope(x, [](const Tensor& v) { return max_pool2d(v, 2); }), {2, 2, 1}, {1, 0, 0, 0}, exact));
  CHECK_FINE(
      difference(slope(x, [](const Tensor& v) { return dilation2d(v, v); }), {2, 2, 1}, {2, 0, 0, 0}, exact));
}

TEST_CASE("dropout drops its share, anew on each call", "[dropout]") {
  Generator generator(3);
  const Tensor x = ones({100'000});
  const Tensor first = dropout(x, 0.3, {.generator = &generator});
  const Tensor second = dropout(x, 0.3, {.generator = &generator});
  // The standard errors are 0.0015, 0.0021 and 0.0009.
  CHECK(std::abs(mean(equal(first, 0)).item<double>() - 0.3) < 0.006);
  CHECK(std::abs(mean(first).item<double>() - 1) < 0.009);
  CHECK(std::abs(mean(equal(first + second, 0)).item<double>() - 0.09) < 0.004);
  dropout(x, 0, {.generator = &generator});
  CHECK(generator.draws() == 2);
}

TEST_CASE("losses are smooth where their formulas change", "[loss]") {
  const Tensor zero = zeros({1});
  const auto binary = [](const Tensor& x) { return nn::sigmoid_cross_entropy(x, ones({1})); };
  CHECK_FINE(difference(slope(zero, binary), {1}, {-0.5}));
  const auto huber_slope = [](const Tensor& x) {
    return slope(x, [](const Tensor& v) { return nn::huber_loss(v, zeros({1})); });
  };
  CHECK_FINE(difference(slope(zero, huber_slope), {1}, {1}));
}

}  // namespace
}  // namespace reel::test
