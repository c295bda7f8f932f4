#include <cstdint>
#include <functional>
#include <vector>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include <reel/custom_gradient.hpp>
#include <reel/default_device.hpp>
#include <reel/nn.hpp>
#include <reel/open_device.hpp>
#include <reel/ops/reduce.hpp>

#include "support/catch.hpp"
#include "support/devices.hpp"

namespace reel::test {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr int long_run = 200;  // It is far slower, and finds leaks by itself.
#else
constexpr int long_run = 10'000;
#endif

/// All that the process holds from `malloc`, which also shows what no device counts; 0 where that is unknown.
std::int64_t heap_bytes() {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#else
  return 0;
#endif
}

void check_flat(const Device& device, const std::function<Tensor()>& step) {
  const auto repeat = [&](int count) {
    for (int i = 0; i < count; ++i) step().item<float>();
    return device.memory();
  };
  const MemoryStats warm = repeat(100);
  const std::int64_t heap = heap_bytes();
  const MemoryStats late = repeat(long_run);
  // The smallest block, lost once a step, would make 320,000 bytes.
  CHECK(heap_bytes() - heap < 100'000);
  CHECK(warm.live_bytes > 0);
  CHECK(late.live_bytes == warm.live_bytes);
  CHECK(late.peak_bytes == warm.peak_bytes);
  CHECK(late.cached_bytes == warm.cached_bytes);
}

void check_flat(const Device& device) {
  const DeviceScope scope(device);
  const nn::Sequential model(nn::Linear(2, 2, {.bias = false}), nn::BatchNorm(2, {.affine = false}),
                             nn::Dropout(0.1));
  const Tensor x = random_normal({4, 2});
  nn::Adam adam(model.parameters());
  check_flat(device, [&] { return adam.minimize([&] { return sum(model(x, nn::training)); }); });
  check_flat(device, [&] { return sum(model(x)); });
}

void check_checkpoints(const Device& device) {
  const DeviceScope scope(device);
  std::vector<nn::TransformerBlock> blocks;
  std::vector<Variable> parameters;
  while (blocks.size() < 12) {
    blocks.push_back({8, 2, {.hidden = 32, .norm_first = true, .causal = true}});
    for (const Variable& parameter : blocks.back().parameters()) parameters.push_back(parameter);
  }
  const Tensor x = random_normal({8, 16, 8});

  struct Pass {
    std::int64_t peak;
    std::vector<Tensor> gradients;
  };
  const auto pass = [&](bool checkpointed) {
    seed(1);
    device.synchronize();
    device.reset_peak_memory();
    GradientTape tape;
    Tensor y = x;
    for (const nn::TransformerBlock& block : blocks) {
      const auto call = [&block](const Tensor& input) { return block(input, nn::training); };
      y = checkpointed ? checkpoint(call)(y) : call(y);
    }
    std::vector<Tensor> gradients = tape.gradients(mean(square(y)), parameters);
    return Pass{device.memory().peak_bytes, std::move(gradients)};
  };
  const Pass plain = pass(false);
  const Pass lean = pass(true);
  CHECK(2 * lean.peak <= plain.peak);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    CHECK_FINE(difference(lean.gradients[i], plain.gradients[i], exact));
}

TEST_CASE("memory is flat over 10,000 training steps and inference calls", "[nn][memory]") {
  check_flat(open_device("cpu", {.threads = 1}));
}

TEST_CASE("memory is flat on Vulkan", "[vulkan][memory]") {
  const std::vector<Device> devices = vulkan_test_devices();
  check_flat(devices[0]);
}

TEST_CASE("checkpoints halve the peak of a 12-layer transformer, and change no gradient", "[nn][memory]") {
  check_checkpoints(open_device("cpu", {.threads = 1}));
}

TEST_CASE("checkpoints halve the peak on Vulkan", "[vulkan][memory]") {
  const std::vector<Device> devices = vulkan_test_devices();
  check_checkpoints(devices[0]);
}

}  // namespace
}  // namespace reel::test
