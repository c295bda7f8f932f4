// Memory, the stream and failures, with limits low enough to reach every path.

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <future>
#include <optional>

#include <reel/backend.hpp>
#include <reel/detail/platform.hpp>
#include <reel/profiler.hpp>

#include "backend.hpp"
#include "hazards.hpp"
#include "support.hpp"

namespace reel::test {
namespace {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;

Device tuned(const vk::Tuning& tuning) { return vk::make_device({}, tuning); }

/// Sets an environment variable while it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name), old_(detail::platform::environment(name)) {
    setenv(name, value, 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST_CASE("Opening a Vulkan device says what is missing", "[vulkan]") {
  CHECK_REFUSED(DeviceError, "loader is missing", tuned({.loader = "libreel-no-such-loader.so"}));
  const int count = static_cast<int>(vulkan_devices().size());
  CHECK(make_vulkan_device({.index = 0}).name() == "vulkan:0");
  CHECK_REFUSED(DeviceError, "no device vulkan:" + std::to_string(count),
                make_vulkan_device({.index = count}));
  CHECK_REFUSED(DeviceError, "no device vulkan:-1", make_vulkan_device({.index = -1}));
  {
    const Setting packed("REEL_VK_PACKED", "yes");
    CHECK_REFUSED(InvalidArgument, "REEL_VK_PACKED is 'yes'", make_vulkan_device());
  }
  const Setting old_name("VK_ICD_FILENAMES", "no-such-driver.json");
  const Setting new_name("VK_DRIVER_FILES", "no-such-driver.json");
  CHECK(vulkan_devices().empty());
  CHECK_REFUSED(DeviceError, "no driver", make_vulkan_device());
}

TEST_CASE("Only a write that overlaps another access needs a barrier", "[vulkan]") {
  vk::Hazards hazards;
  const auto add = [&](std::int64_t offset, bool written) {
    const vk::Access access{{VK_NULL_HANDLE, offset, 16}, written};
    return hazards.add({&access, 1});
  };
  CHECK_FALSE(add(0, false));
  CHECK_FALSE(add(8, false));
  CHECK_FALSE(add(24, true));
  CHECK(add(4, true));          // After a read.
  CHECK_FALSE(add(24, false));  // The barrier covered that write.
  CHECK(add(0, false));         // After a write.
  CHECK_FALSE(add(64, true));
  CHECK(add(72, true));
}

TEST_CASE("The steps of separate variables need no barrier between them", "[vulkan]") {
  const Device device = make_vulkan_device();
  const DeviceScope scope(device);
  std::vector<Variable> variables;
  variables.reserve(8);
  for (int i = 0; i < 8; ++i) variables.emplace_back(ones({2000}));
  const std::vector gradients(variables.size(), ones({2000}));
  nn::Adam adam(variables);
  adam.apply(gradients);
  const vk::Stream& stream = vk::VulkanBackend::of(device.backend(), "test").stream();
  const std::int64_t before = stream.barriers();
  adam.apply(gradients);
  CHECK(stream.barriers() == before + 1);
}

TEST_CASE("Memory types suit discrete and integrated GPUs", "[vulkan]") {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags mapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkPhysicalDeviceMemoryProperties memory{
      5,
      {{local | VK_MEMORY_PROPERTY_PROTECTED_BIT, 0},
       {local, 0},
       {mapped, 1},
       {local | mapped, 0},
       {mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1}},
      2,
      {{256 * mebibyte, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {4096 * mebibyte, 0}}};
  using Types = std::vector<std::uint32_t>;
  const VkMemoryRequirements small{mebibyte, 256, ~0U};
  const VkMemoryRequirements large{1024 * mebibyte, 256, ~0U};
  CHECK(memory_types(memory, small, vk::Placement::device, true) == Types{1});
  CHECK(memory_types(memory, large, vk::Placement::device, true).empty());
  CHECK(memory_types(memory, small, vk::Placement::device, false) == Types{1, 2});
  CHECK(memory_types(memory, large, vk::Placement::device, false) == Types{2});
  CHECK(memory_types(memory, small, vk::Placement::host, true) == Types{4, 2});
  CHECK(memory_types(memory, small, vk::Placement::host_to_device, true) == Types{3, 2});
  CHECK(memory_types(memory, {mebibyte, 256, 0b1000}, vk::Placement::host, true) == Types{3});
}

TEST_CASE("Transfers wrap round a small staging ring that is not coherent", "[vulkan]") {
  const Device device = tuned({.extensions = false, .always_flush = true, .staging_bytes = 1024});
  for (const std::int64_t size : {1, 3, 255, 257, 10001}) {
    for (const DType dtype : {DType::boolean, DType::float16, DType::float32, DType::float64}) {
      const Tensor x = cast(whole_noise({size}, 0, 2), dtype);
      CHECK_FINE(difference(x.to(device).to(cpu()), x, exact));
    }
  }
  CHECK(device.stats().submits > 8);
}

TEST_CASE("A warm step neither allocates nor waits", "[vulkan]") {
  const Device device = make_vulkan_device();
  const Tensor w = noise({16, 16}).to(device);
  DeviceStats before;
  for (int step = 0; step < 3; ++step) {
    device.synchronize();
    before = device.stats();
    Tensor x = noise({16, 16}).to(device);
    for (int layer = 0; layer < 20; ++layer) x = relu(matmul(x, w));
  }
  const DeviceStats after = device.stats();
  CHECK(after.dispatches - before.dispatches == 40);
  CHECK(after.submits - before.submits <= 1);
  CHECK(after.allocations == before.allocations);
  CHECK(after.waits == before.waits);
}

TEST_CASE("A long chain that reuses memory stays in order", "[vulkan]") {
  for (const bool extensions : {false, true}) {
    const Device device = tuned({.extensions = extensions});
    Tensor x = zeros({100}, {.device = device});
    for (int i = 0; i < 2500; ++i) x = (x + 2) - tensor(1.F, {.device = device});
    CHECK_FINE(difference(x, full({100}, 2500), exact));
  }
}

TEST_CASE("Work beyond the limits on groups and submissions is split", "[vulkan]") {
  for (const bool cooperative : {false, true}) {
    const Device device =
        tuned({.cooperative = cooperative, .max_groups = 3, .max_submission_cost = 1 << 18});
    const std::vector inputs{noise({150, 70}), noise({70, 90}, 1)};
    CHECK_FINE(against_cpu(device, inputs, [](Operands t) { return t[0] > 0; }));
    CHECK(device.stats().dispatches >= 7);
    CHECK_FINE(against_cpu(device, inputs, [](Operands t) { return softmax(matmul(t[0], t[1])); }));
    CHECK_FINE(against_cpu(device, inputs, [](Operands t) { return concat({t[0], t[0]}); }));
  }
  // The real limit may be as low as 65,535 groups of 128.
  const Device device = tuned({.max_groups = 65535});
  const std::int64_t size = 65536 * 128 + 1;
  CHECK(sum(ones({size}, {.dtype = DType::int32, .device = device})).item<int>() == size);
  CHECK_REFUSED(DeviceError, "can count",
                sum(broadcast_to(ones({}, {.device = device}), {1 << 16, 1 << 16})));
}

TEST_CASE("Tensors beyond the limit on a binding are split or refused", "[vulkan]") {
  const Device device = tuned({.max_binding_bytes = 4096});
  const std::vector inputs{noise({3, 41, 43}), noise({43}, 1), noise({43, 50}, 2), noise({50}, 3)};
  const auto check = [&](const std::function<Tensor(Operands)>& op) {
    return against_cpu(device, inputs, op);
  };
  CHECK_FINE(check([](Operands t) { return t[0] * t[1] + ones_like(t[0]); }));
  CHECK_FINE(check([](Operands t) { return logical_not(t[0] > t[1]); }));
  CHECK_FINE(check([](Operands t) { return cast(t[0], DType::float16); }));
  CHECK_FINE(check([](Operands t) { return flatten(transpose(t[2])); }));
  CHECK_FINE(check([](Operands t) { return batch_norm(t[0], t[1], abs(t[1])); }));
  for (const Axes& axes : {Axes::all(), Axes(0), Axes(1), Axes(0, 2)})
    CHECK_FINE(check([&](Operands t) { return mean(t[0], axes) + max(t[0], axes); }));
  CHECK_FINE(check([](Operands t) { return matmul(t[0], t[2], {.bias = t[3]}); }));
  CHECK_FINE(check([](Operands t) { return matmul(t[0], t[0], {.transpose_a = true}); }));
  CHECK_REFUSED(DeviceError, "maxStorageBufferRange", softmax(inputs[0].to(device)));
}

TEST_CASE("A large transposed tensor is not split into single rows", "[vulkan]") {
  const Device device = tuned({.max_binding_bytes = 4096});
  CHECK_FINE(
      against_cpu(device, {noise({7, 500})}, [](Operands t) { return contiguous(transpose(t[0])); }, exact));
  CHECK_FINE(against_cpu(device, {noise({7, 500})}, [](Operands t) { return transpose(t[0]) + 1; }, exact));
  CHECK(device.stats().dispatches < 100);
}

TEST_CASE("Every reduction and optimizer takes tensors beyond the limit on a binding", "[vulkan]") {
  const Device device = tuned({.max_binding_bytes = 4096});
  const Tensor x = noise({3, 1100});
  // Ties everywhere, and NaNs in neither half of a row, in the second, or in both.
  const Tensor ties = whole_noise({3, 1100}, 0, 400, 1);
  const Tensor columns = cumsum(ones({1100}));
  const Tensor gaps = where((columns > tensor({{2000.F}, {900.F}, {300.F}})) & (ties < 9), std::nanf(""), x);
  for (const int axis : {0, 1}) {
    INFO("axis " << axis);
    for (const auto index : {argmax, argmin}) {
      for (const Tensor& input : {x, ties, gaps})
        CHECK_FINE(against_cpu(device, {input}, [&](Operands t) { return index(t[0], axis, {}); }, exact));
    }
    for (const auto reduce : {sum, prod, min, logsumexp})
      CHECK_FINE(against_cpu(device, {1 + x / 100}, [&](Operands t) { return reduce(t[0], axis, {}); }));
    CHECK_FINE(
        against_cpu(device, {x}, [&](Operands t) { return any(t[0] > 3, axis) ^ all(t[0] > -2, axis); }));
    CHECK_FINE(against_cpu(device, {x}, [&](Operands t) { return norm(t[0], axis) + variance(t[0], axis); }));
  }
  CHECK_FINE(
      against_cpu(device, {noise({3})}, [](Operands t) { return argmax(broadcast_to(t[0], {1100, 3}), 1); }));
  CHECK_FINE(against_cpu(device, {x, noise({3, 1100}, 2)}, [](Operands t) {
    const std::vector weights{Variable(t[0])};
    nn::Sgd(weights, {.learning_rate = 0.1}, {.clip_norm = 30}).apply(std::span(t).last(1));
    nn::Adam(weights, {.learning_rate = 0.1, .amsgrad = true}).apply(std::span(t).last(1));
    return weights[0].value();
  }));
}

TEST_CASE("Memory is reused, merged, counted and given back", "[vulkan]") {
  const Device device = make_vulkan_device();
  const auto bytes = [&](std::int64_t count) { return zeros({count / 4}, {.device = device}); };
  {
    std::vector<Tensor> small;
    small.reserve(8);
    for (int i = 0; i < 8; ++i) small.push_back(bytes(2 * mebibyte));
    CHECK(device.memory().live_bytes == 16 * mebibyte);
    for (const std::size_t i : {1, 3, 2, 7, 0, 5, 4, 6}) small[i] = {};
  }
  CHECK(bytes(16 * mebibyte).defined());
  CHECK(device.stats().allocations == 1);
  CHECK(device.memory().live_bytes == 0);
  CHECK(device.memory().peak_bytes == 16 * mebibyte);
  CHECK(device.memory().cached_bytes == 16 * mebibyte);
  device.trim_memory();
  device.reset_peak_memory();
  CHECK(device.memory().cached_bytes == 0);
  CHECK(device.memory().peak_bytes == 0);
}

TEST_CASE("Out of memory empties the cache, and leaves the device usable", "[vulkan]") {
  const Device device = tuned({.memory_bytes = 24 * mebibyte});
  const DeviceScope scope(device);
  CHECK(ones({4}).defined());
  const Tensor large = ones({5 * mebibyte});  // Fits only without the first block.
  CHECK_REFUSED(OutOfMemory, "shape [5242880]", large + 1);
  CHECK(sum(large).item<float>() == 5 * mebibyte);
}

TEST_CASE("A lost device stays lost", "[vulkan]") {
  const Device device = tuned({.submits_until_lost = 1});
  const Tensor x = ones({}, {.device = device});
  CHECK(x.item<float>() == 1);
  CHECK_REFUSED(DeviceLost, "VK_ERROR_DEVICE_LOST", (x + 1).item<float>());
  CHECK_REFUSED(DeviceLost, "lost", x + 1);
  CHECK_REFUSED(DeviceLost, "lost", device.synchronize());
}

TEST_CASE("A bad index is thrown once, at the next read", "[vulkan]") {
  const Device device = tuned({.always_flush = true});
  const DeviceScope scope(device);
  const Tensor x = ones({3, 2});
  const Tensor picked = gather(x, tensor({0, 3}));
  CHECK_REFUSED(InvalidArgument, "gather: index 3 is out of range", x.to_vector<float>());
  CHECK_FINE(difference(picked, {2, 2}, {1, 1, 0, 0}, exact));
  CHECK(gather(x, tensor({std::int64_t{1} << 32U})).defined());
  CHECK_REFUSED(InvalidArgument, "index 4294967296", device.synchronize());
  CHECK_REFUSED(InvalidArgument, "-1 is out of range",
                sparse_softmax_cross_entropy(x, tensor({0, -1, 1})).to(cpu()));
}

TEST_CASE("float64 arithmetic falls back, and is counted", "[vulkan]") {
  const Device device = make_vulkan_device();
  const Tensor x = full({2}, 0.1, {.dtype = DType::float64, .device = device});
  CHECK(device.stats().fallbacks == 0);
  CHECK_FINE(difference(x + x, {2}, {0.2, 0.2}, exact));
  CHECK(device.stats().fallbacks == 1);
}

TEST_CASE("The profiler reads the device's clock, and outlasts a kernel that throws", "[vulkan]") {
  const Device device = tuned({.max_binding_bytes = 4096});
  const Tensor x = noise({40, 40}).to(device);
  const Profiler profiler;
  CHECK_REFUSED(DeviceError, "maxStorageBufferRange", softmax(x));
  CHECK(exp(x).defined());
  REQUIRE(profiler.kernels().size() == 1);
  CHECK(profiler.kernels()[0].name == "exp");
  CHECK(profiler.kernels()[0].seconds > 0);

  // The device's interval lies within the host's, whatever the two take.
  const auto start = std::chrono::steady_clock::now();
  const auto stopwatch = device.backend().start_stopwatch();
  if (stopwatch == nullptr) return;
  CHECK(exp(x).defined());
  const double seconds = stopwatch->stop();
  CHECK(seconds <= std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

TEST_CASE("A tensor keeps its Vulkan device open", "[vulkan]") {
  const Tensor x = full({5}, 3, {.device = make_vulkan_device()});
  CHECK(sum(x).item<float>() == 15);
}

TEST_CASE("Threads share a Vulkan device", "[vulkan]") {
  const Device device = make_vulkan_device();
  const auto work = [&](int thread) {
    int total = 0;
    for (int i = 1; i <= 100; ++i) {
      total += sum(tensor(std::vector(static_cast<std::size_t>(4 * i), thread), {.device = device}) + 1)
                   .item<int>();
      if (i % 25 == 0) device.trim_memory();
    }
    return total;
  };
  std::vector<std::future<int>> totals;
  totals.reserve(4);
  for (int thread = 0; thread < 4; ++thread) totals.push_back(std::async(std::launch::async, work, thread));
  for (int thread = 0; std::future<int> & total : totals) CHECK(total.get() == 4 * 5050 * ++thread);
}

}  // namespace
}  // namespace reel::test
