// Packed and transformed weights are kept from their second use until they change, and change no bit.

#include <functional>
#include <vector>

#include <reel/reel.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

struct WeightUse {
  Shape input;
  Shape weights;
  Tensor (*op)(const Tensor&, const Tensor&);
};

Tensor as_filter(const Tensor& w) { return transpose(w, {2, 3, 1, 0}); }

Tensor padded_conv(const Tensor& x, const Tensor& w) {
  return conv2d(x, as_filter(w), {.padding = 1, .groups = x.shape(3) / w.shape(1)});
}

std::vector<WeightUse> weight_uses() {
  return {{{20, 600},
           {70, 600},
           [](const Tensor& x, const Tensor& w) { return matmul(x, w, {.transpose_b = true}); }},
          {{1, 100}, {100, 130}, [](const Tensor& x, const Tensor& w) { return matmul(x, w); }},
          {{2, 20, 40}, {2, 40, 90}, [](const Tensor& x, const Tensor& w) { return matmul(x, flip(w, 0)); }},
          {{1, 20, 20, 32}, {40, 32, 3, 3}, padded_conv},
          {{1, 7, 7, 80}, {72, 80, 3, 3}, padded_conv},
          {{1, 9, 9, 24}, {36, 12, 3, 3}, padded_conv},
          {{1, 6, 6, 200}, {200, 1, 3, 3}, padded_conv},
          {{1, 5, 5, 30}, {30, 20, 2, 2}, [](const Tensor& x, const Tensor& w) {
             return conv2d_transpose(x, as_filter(w), {.strides = 2});
           }}};
}

TEST_CASE("weights are packed once for each value", "[weight-cache]") {
  for (const std::string& set : cpu_instruction_sets()) {
    const Device device = make_cpu_device({.instruction_set = set});
    const Device uncached = make_cpu_device({.instruction_set = set, .weight_cache_bytes = 0});
    const DeviceScope scope(device);
    for (const WeightUse& use : weight_uses()) {
      INFO(set << ", weights of shape " << use.weights);
      const Tensor x = random_normal(use.input);
      const std::int64_t at_start = device.memory().live_bytes;
      {
        const Variable w(random_normal(use.weights));
        for (int value = 0; value < 2; ++value) {
          const Tensor expected = use.op(x.to(uncached), w.value().to(uncached));
          for (int call = 0; call < 3; ++call) {
            CHECK_FINE(difference(use.op(x, w), expected, exact));
            CHECK((device.memory().weight_cache_bytes > 0) == (call > 0));
          }
          w.update([](Tensor& weights) { weights = std::move(weights) * -2; });  // In place.
        }
        use.op(x, w), use.op(x, w);
      }
      CHECK(device.memory().live_bytes == at_start);
      CHECK(device.memory().weight_cache_bytes == 0);
    }
  }
}

TEST_CASE("the weight cache keeps to its bound, and away from arenas and borrowed memory", "[weight-cache]") {
  const auto growth = [](const CpuOptions& options) {
    const DeviceScope scope(make_cpu_device(options));
    std::vector<Tensor> weights(8);
    for (Tensor& w : weights) w = random_normal({128, 128});
    for (const Tensor& w : weights) {
      for (int call = 0; call < 3; ++call) matmul(ones({30, 128}), w, {.transpose_b = true});
    }
    return default_device().memory().weight_cache_bytes;
  };
  constexpr std::int64_t matrix_bytes = std::int64_t{128} * 128 * 4;
  CHECK(growth({}) / matrix_bytes >= 8);
  CHECK(growth({.weight_cache_bytes = 5 * matrix_bytes / 2}) / matrix_bytes == 2);
  CHECK(growth({.threads = 1, .arena_bytes = 4 << 20}) == 0);
  CHECK(growth({.threads = 1, .arena_bytes = 4 << 20, .weight_cache_bytes = 3 * matrix_bytes / 2}) /
            matrix_bytes ==
        1);
  CHECK_REFUSED(InvalidArgument, "weight_cache_bytes is -1", make_cpu_device({.weight_cache_bytes = -1}));

  std::vector<float> memory(std::size_t{128} * 128);
  const Tensor borrowed = borrow(std::span(memory), {128, 128});
  for (int value = 1; value < 5; ++value) {
    std::ranges::fill(memory, static_cast<float>(value));
    CHECK(max(matmul(ones({30, 128}), borrowed, {.transpose_b = true})).item<int>() == 128 * value);
  }
}

}  // namespace
}  // namespace reel::test
