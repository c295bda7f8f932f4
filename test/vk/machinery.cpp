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
#include "plans.hpp"
#include "support.hpp"
#include "support/system.hpp"

namespace reel::test {
namespace {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;

/// Sets an environment variable while it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name), old_(detail::platform::environment(name)) {
    set_environment(name, value);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { set_environment(name_, old_.value_or("").c_str()); }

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
  {
    const Setting tuning("REEL_VK_TUNING", "gpu,fast");
    CHECK_REFUSED(InvalidArgument, "REEL_VK_TUNING has 'fast'", make_vulkan_device());
  }
  CHECK_REFUSED(InvalidArgument, "submission_seconds is 0", make_vulkan_device({.submission_seconds = 0}));
  if (on_windows) return;  // Under Wine the loader is Linux's, and sees none of this process's variables.
  const Setting old_name("VK_ICD_FILENAMES", "no-such-driver.json");
  const Setting new_name("VK_DRIVER_FILES", "no-such-driver.json");
  CHECK(vulkan_devices().empty());
  CHECK_REFUSED(DeviceError, "no driver", make_vulkan_device());
}

TEST_CASE("Launch sizes follow the vendor and the units, and can be overridden", "[vulkan]") {
  constexpr std::uint32_t nvidia = 0x10de;
  CHECK(vk::launch_sizes({.vendor = nvidia, .units = 132}).tile == 128 * 128);
  CHECK(vk::launch_sizes({.vendor = nvidia, .units = 20}).tile == 128 * 64);
  CHECK(vk::launch_sizes({.discrete = true}).units > vk::launch_sizes({}).units);
  CHECK(vk::largest_tile(std::int64_t{128} * 128, 128, 16384) == 128 * 64);

  const auto sizes_of = [](const std::string& row) {
    return vk::VulkanBackend::of(make_vulkan_device({.launch_sizes = row}).backend(), "test").traits().sizes;
  };
  const Setting tuning("REEL_VK_TUNING", "gpu,units=7,fold_loads=2");
  const vk::LaunchSizes sizes = sizes_of("units=9,part_depth=32");
  CHECK((sizes.units == 9 && sizes.fold_loads == 2 && sizes.part_depth == 32));
  CHECK(sizes_of(to_text(sizes)) == sizes);
  CHECK_REFUSED(InvalidArgument, "launch_sizes has 'warps=2'", sizes_of("warps=2"));
  CHECK_REFUSED(InvalidArgument, "power of two from 2048 to 16384", sizes_of("tile=5000"));
  CHECK_REFUSED(InvalidArgument, "'units=3x'", sizes_of("units=3x"));
}

TEST_CASE("The work of a submission starts small, and follows the measured time", "[vulkan]") {
  constexpr double aim = 0.02;
  constexpr std::int64_t ceiling = std::int64_t{1} << 38U;
  CHECK(vk::WorkBudget({}, ceiling).cost() == ceiling);
  vk::WorkBudget budget(aim, ceiling);
  for (const double rate : {2e10, 3e12, 1e9, 5e11}) {
    const auto seconds = [&] { return static_cast<double>(budget.cost()) / rate; };
    if (rate == 2e10) CHECK(seconds() <= aim);
    for (int i = 0; i < 6; ++i) budget.observe(budget.cost(), seconds());
    CHECK(std::abs(seconds() / aim - 1) < 0.01);
  }
  // A short submission proves nothing about long ones, and one that was held up costs little.
  const std::int64_t settled = budget.cost();
  budget.observe(settled / 100, 1e-9);
  CHECK(budget.cost() == settled);
  budget.observe(settled / 100, 1);
  CHECK(budget.cost() > settled / 5);

  const Device device = make_vulkan_device({.submission_seconds = 1e-6});
  const Tensor x = noise({300, 300});
  CHECK_FINE(against_cpu(device, {x}, [](Operands t) { return softmax(matmul(t[0], t[0]) / 17); }));
  CHECK(device.stats().submits >= 4);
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
  const Device device = vk::make_device({}, {});  // Checks of bounds would all write the same word.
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
  CHECK(memory_types(memory, small, vk::Placement::unified, false) == Types{3, 1, 2});
  CHECK(memory_types(memory, small, vk::Placement::host, true) == Types{4, 2});
  CHECK(memory_types(memory, small, vk::Placement::host_to_device, true) == Types{3, 2});
  CHECK(memory_types(memory, {mebibyte, 256, 0b1000}, vk::Placement::host, true) == Types{3});
}

TEST_CASE("Unified memory is written in place, unless the device may still use it", "[vulkan]") {
  const Device device = tuned({});
  const Tensor x = noise({1000});
  Tensor first = x.to(device);
  if (!static_cast<const vk::Allocation*>(storage::buffer(first))->block->buffer.mapped()) return;
  device.synchronize();
  CHECK(device.stats().submits == 0);
  const Tensor doubled = first * 2;
  const vk::Region freed = vk::region_of(first);
  first = {};
  const Tensor second = (x + 1).to(device);
  REQUIRE(vk::region_of(second).offset == freed.offset);
  CHECK_FINE(difference(doubled, x * 2, exact));
  CHECK_FINE(difference(second, x + 1, exact));
}

TEST_CASE("A large upload does not wait for the device", "[vulkan]") {
  const Device device = tuned({.always_flush = true});
  const Tensor x = ones({25 * mebibyte}).to(device);
  CHECK(device.stats().waits == 0);
  CHECK(max(abs(x - 1)).item<float>() == 0);
}

TEST_CASE("A filter is made dense, and a program uploaded, only once", "[vulkan]") {
  const Device device = make_vulkan_device();
  const DeviceScope scope(device);
  const nn::Conv2d conv(8, 8, 3);
  const Tensor x = ones({1, 5, 5, 8});
  const auto dispatches = [&] {
    const std::int64_t before = device.stats().dispatches;
    conv(x);
    return device.stats().dispatches - before;
  };
  const std::int64_t cold = dispatches();
  dispatches();
  CHECK(dispatches() == cold - 1);
  conv.weight.update([](Tensor& w) { w = std::move(w) * 0 + 1; });
  CHECK_FINE(difference(conv(x), broadcast_to(conv.bias + 72, {1, 3, 3, 8})));

  vk::VulkanBackend& backend = vk::VulkanBackend::of(device.backend(), "test");
  const auto stored = [&](const std::vector<std::uint32_t>& words) {
    return backend.code_store().get(backend, words);
  };
  const Tensor code = stored({1, 2, 3});
  CHECK_FINE(difference(stored({1, 2}), {2}, {1, 2}, exact));
  CHECK(vk::region_of(stored({1, 2, 3})).offset == vk::region_of(code).offset);
  CHECK(sum(stored(std::vector<std::uint32_t>(mebibyte, 1))).item<int>() == mebibyte);
  CHECK_FINE(difference(code, {3}, {1, 2, 3}, exact));
}

TEST_CASE("Transfers take turns in a little staging memory that is not coherent", "[vulkan]") {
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

TEST_CASE("The check of bounds notices a shader that reads too far", "[vulkan]") {
  const Device device = tuned({.checks_bounds = true});
  const Tensor whole = ones({1000}, {.device = device});
  const Tensor view = storage::view(whole, {{4}, {2}});
  device.backend().copy(view, zeros({4}, {.device = device}));
  device.synchronize();
  device.backend().copy(view, zeros({5}, {.device = device}));
  CHECK_REFUSED(DeviceError, "beyond its binding 0", device.synchronize());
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
  CHECK_REFUSED(DeviceError, "maxStorageBufferRange", softmax(flatten(x)));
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
