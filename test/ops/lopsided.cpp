// Small jobs on large operands, and the reverse. They must be right, and take no memory of the large size.

#include <cmath>

#include <reel/reel.hpp>

#include "../../ops/cpu/products/pairing.hpp"
#include "support/catch.hpp"
#include "support/devices.hpp"
#include "support/sweep.hpp"

namespace reel::test {
namespace {

/// The bytes that `f` needs beyond those in use before.
template <class F>
std::int64_t extra_bytes(const F& f) {
  const Device device = default_device();
  device.reset_peak_memory();
  const std::int64_t before = device.memory().live_bytes;
  f();
  return device.memory().peak_bytes - before;
}

Array array_of(const Tensor& x) { return {x.shape(), values_of(x)}; }

TEST_CASE("convolutions that meet mostly padding, or have long strides, are right", "[lopsided]") {
  using cpu_backend::Borders;
  using cpu_backend::Solved;
  const auto skips = [](const kernels::WindowAxis& axis, Solved solved) {
    return choose_borders({{2, 2, {{{}, axis, axis}}}, 24, 24, 1}, solved) == Borders::skipped;
  };
  CHECK(skips({5, 5, 3, 1, 40, 40}, Solved::y));
  CHECK(skips({5, 5, 3, 1, 40, 40}, Solved::dfilter));
  CHECK(skips({7, 1, 7, 1, 1, 0}, Solved::dx));
  CHECK(!skips({32, 32, 5, 1, 1, 2}, Solved::y));

  for (const Convolution& conv : std::initializer_list<Convolution>{
           {{2, 5, 5, 24}, {3, 3, 24, 24}, {.padding = Padding::same(), .dilations = 40}},
           {{2, 6, 5, 24}, {3, 3, 12, 24}, {.padding = 20, .dilations = {4, 19}, .groups = 2}},
           {{2, 7, 7, 24}, {7, 7, 24, 24}},
           {{2, 3, 4, 24}, {2, 2, 24, 24}, {.strides = {9, 11}, .padding = 40}},
           {{1, 2, 700, 1}, {2, 250, 1, 3}, {.strides = 100, .padding = Padding::symmetric({0, 30})}},
           {{1, 9, 300, 3}, {4, 64, 3, 2}, {.strides = {3, 70}}},
           {{1, 9, 100, 4}, {4, 7, 2, 2}, {.strides = {6, 10}, .dilations = {2, 6}, .groups = 2}}}) {
    INFO(conv.x << " by " << conv.filter);
    const Tensor x = random_normal(conv.x);
    const Tensor filter = random_normal(conv.filter);
    const Tensor y = conv2d(x, filter, conv.options);
    CHECK_FINE(difference(y, y.shape(), conv.forward(array_of(x), array_of(filter)).values(), {1e-4, 1e-5}));
    // The gradients are the adjoints.
    const Tensor dy = y + random_normal(y.shape());
    const Tensor inner = sum(y * dy);
    CHECK_FINE(difference(sum(x * conv_grad_input(dy, filter, conv.x, conv.options)), inner));
    CHECK_FINE(difference(sum(filter * conv_grad_filter(x, dy, conv.filter, conv.options)), inner));
  }

  const DeviceScope scope(make_cpu_device({.threads = 1}));
  const Tensor image = ones({1, 9, 9, 64});
  const Tensor filter = ones({3, 3, 64, 64});
  CHECK(extra_bytes([&] { return conv2d(image, filter, {.padding = Padding::same(), .dilations = 256}); }) <
        1 << 20);
}

void check_views_are_not_copied() {
  const Tensor table = reshape(arange(0., 800'000.), {100'000, 8});
  const Tensor rows = tensor({99'999, 3});
  CHECK(extra_bytes([&] {
          CHECK_FINE(difference(gather(index(table, {Range{}, Range{1, 3}}), rows), {2, 2},
                                {799'993, 799'994, 25, 26}, exact));
          CHECK_FINE(difference(gather(index(transpose(table), {Range{7, 0, -5}}), rows, {.axis = 1}), {2, 2},
                                {799'999, 31, 799'994, 26}, exact));
          const Tensor wide = broadcast_to(tensor({1.F, -2.F}), {3, 500'000, 2});
          CHECK_FINE(difference(sum(wide, 1), {3, 2}, {5e5, -1e6, 5e5, -1e6, 5e5, -1e6}, exact));
          CHECK_FINE(difference(mean(wide, {0, 1}), {2}, {1, -2}));
          CHECK_FINE(difference(max(wide, {1, 2}), {3}, {1, 1, 1}, exact));
        }) < 400'000);
  CHECK_FINE(difference(prod(broadcast_to(tensor({2, 3}), {2, 4, 2}), 1), {2, 2}, {16, 81, 16, 81}, exact));
  CHECK(sum(broadcast_to(tensor({2, 3}), {1000, 2})).item<int>() == 5000);
}

void check_bools_are_not_widened() {
  const Tensor flags = random_uniform({700, 1001}) < 0.9;
  for (const Tensor& x : {flags, reshape(flags, {-1, 7}), reshape(flags, {7, 100, -1})}) {
    for (const Axes& axes : {Axes(0), Axes(-1), Axes::all()}) {
      const Tensor counts = sum(cast(x, DType::int32), axes);
      CHECK_FINE(difference(sum(x, axes), counts, exact));
      CHECK_FINE(difference(all(x, axes), equal(counts, x.size() / counts.size()), exact));
    }
  }
  CHECK(extra_bytes([&] { CHECK(any(flags).item<bool>()); }) < 400'000);
}

void check_writes_in_place() {
  Tensor table = zeros({1000, 200}) + 1;
  const Tensor kept = table;
  table = tensor_scatter_update(std::move(table), tensor({{0}}), zeros({}));
  CHECK(sum(kept).item<float>() == 200'000);
  CHECK(extra_bytes([&] {
          for (const int row : {1, 2, 3, 4})
            table = tensor_scatter_update(std::move(table), tensor({{row}, {row}}), tensor({{9.F}, {0.F}}));
        }) < 400'000);
  CHECK(sum(table).item<float>() == 199'000);

  // Besides the gradient there is never a second tensor of its size.
  GradientTape tape;
  tape.watch(table);
  const Tensor total = index(table, {7}) + index(table, {8}) * 2 + index(table, {7});
  Tensor gradient;
  CHECK(extra_bytes([&] { gradient = tape.gradient(total, table); }) < 1'200'000);
  CHECK_FINE(difference(index(gradient, {Range{6, 10}, 0}), {4}, {0, 2, 2, 0}, exact));
}

void check_lopsided(const Device& device) {
  const DeviceScope scope(device);
  INFO(device.description());
  check_views_are_not_copied();
  check_bools_are_not_widened();
  check_writes_in_place();
}

TEST_CASE("small jobs on large tensors copy none of them", "[lopsided]") {
  for (const Device& device : cpu_devices()) check_lopsided(device);
}

TEST_CASE("small jobs on large tensors copy none of them on Vulkan", "[lopsided][vulkan]") {
  check_lopsided(vulkan_test_devices().front());
}

TEST_CASE("gradients that are added in place can be differentiated again", "[lopsided]") {
  const auto f = [](const Tensor& x) {
    return sum(square(index(x, {Range{0, 2}}) * index(x, {Range{1, 3}})));
  };
  CHECK_FINE(difference(hessian(f)(tensor({1.F, 2.F, 3.F})), {3, 3}, {8, 8, 0, 8, 20, 24, 0, 24, 8}));
}

TEST_CASE("moments that decay end at zero on Vulkan", "[lopsided][vulkan]") {
  const DeviceScope scope(vulkan_test_devices().front());
  const Variable weight(ones({4}));
  nn::Adam adam({weight});
  // The first moment falls by a tenth in each step, from 1e-37.
  for (int step = 0; step < 30; ++step) adam.minimize([&] { return sum(weight * (step == 0 ? 1e-36 : 0)); });
  for (const auto& [name, value] : adam.state()) {
    INFO(name);
    for (const float element : value.to_vector<float>()) CHECK(std::fpclassify(element) != FP_SUBNORMAL);
  }
}

}  // namespace
}  // namespace reel::test
