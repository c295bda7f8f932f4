#include <algorithm>
#include <cfenv>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/detail/float_mode.hpp>
#include <reel/grad.hpp>
#include <reel/grad_config.hpp>
#include <reel/open_device.hpp>
#include <reel/ops.hpp>
#include <reel/vulkan_device.hpp>

#include "support/catch.hpp"

namespace reel::test {
namespace {

/// A kernel from outside the library: x times a factor.
struct Scale {
  static constexpr std::string_view name = "test_scale";
  float factor = 1;
  static TensorSpec infer(Inputs inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
};

void scale(const Scale& kernel, const KernelCall& call) {
  std::transform(call.input<float>(0), call.input<float>(0) + call.inputs[0].size(), call.output<float>(),
                 [&](float x) { return x * kernel.factor; });
}

/// A backend from outside the library, whose only kernel is `Scale`.
class TinyBackend final : public Backend {
 public:
  TinyBackend() : Backend({.name = "tiny", .fallback = cpu()}) {
    kernels().add<Scale>(scale, {.dtypes = {DType::float32}});
  }
  void copy(const Tensor& from, const Tensor& to) override { cpu().backend().copy(from, to); }
};

TEST_CASE("users add kernels, grad configs and backends", "[backend]") {
  const Device device(std::make_shared<TinyBackend>());
  const Tensor x = transpose(tensor({{1.F, 2.F}, {3.F, 4.F}}, {.device = device}));
  CHECK_FINE(difference(run(Scale{2}, x), {2, 2}, {2, 6, 4, 8}));
  CHECK(device.stats().fallbacks == 0);
  CHECK_REFUSED(DeviceError, "test_scale: cpu has no such kernel", run(Scale{2}, x.to(cpu())));
  CHECK_REFUSED(InvalidArgument, "has a kernel of this name already",
                device.backend().kernels().add<Scale>(scale));

  const auto f = [](const Tensor& t) { return square(run(Scale{3}, t)); };
  CHECK_REFUSED(GradientError, "test_scale: the kernel has no grad config", grad(f)(x));
  register_gradient<Scale>({{save::nothing, [](auto& g) { return run(g.kernel(), g.dy()); }}});
  CHECK_FINE(difference(grad(f)(x), {2, 2}, {18, 54, 36, 72}));
  CHECK(grad(f)(x).device() == device);
}

TEST_CASE("a kernel that a device lacks runs on the CPU, counted, or throws in strict mode", "[backend]") {
  const Device device(std::make_shared<TinyBackend>());
  const Tensor x = tensor({1.F, 2.F}, {.device = device});
  const Tensor y = x + x;
  CHECK(y.device() == device);
  CHECK_FINE(difference(y, {2}, {2, 4}));
  CHECK(device.stats().fallbacks == 1);
  device.set_strict(true);
  CHECK_REFUSED(DeviceError, "add: tiny has no such kernel, and strict mode", x + x);
  CHECK_REFUSED(DeviceError, "no such kernel for int32", run(Scale{}, tensor({1}, {.device = device})));
}

TEST_CASE("results live with their operands, and devices do not mix", "[backend]") {
  const Device other = make_cpu_device();
  const Tensor here = ones({2});
  {
    const DeviceScope scope(other);
    CHECK(ones({2}).device() == other);
    CHECK((here * 2).device() == cpu());
    CHECK_REFUSED(InvalidArgument, "add: the operands are on different devices, cpu and " + other.name(),
                  here + ones({2}));
    std::thread([&] { CHECK(default_device() == cpu()); }).join();
  }
  CHECK(default_device() == cpu());
  const Tensor dx = grad([&](const Tensor& x) { return x.to(other) * 3; })(here);
  CHECK(dx.device() == cpu());
  CHECK_FINE(difference(dx, {2}, {3, 3}));
}

TEST_CASE("devices are opened by name", "[backend]") {
  CHECK(open_device("cpu") == cpu());
  CHECK(open_device("cpu", {.threads = 3}).description().starts_with("3 threads"));
  for (const char* name : {"cuda", "vulkan:", "vulkan:-1", "vulkan:1x", ""}) {
    CHECK_REFUSED(InvalidArgument, "expected cpu, vulkan, vulkan:N or best", open_device(name));
  }
  CHECK_REFUSED(InvalidArgument, "threads is -1", make_cpu_device({.threads = -1}));
  CHECK_REFUSED(DeviceError, "'mmx', but this processor offers only",
                make_cpu_device({.instruction_set = "mmx"}));
}

TEST_CASE("a Vulkan device in use is opened only once, and the best device is no software driver",
          "[vulkan]") {
  const std::vector<VulkanDeviceInfo> devices = vulkan_devices();
  CHECK((best_device() != cpu()) == std::ranges::any_of(devices, &VulkanDeviceInfo::is_gpu));
  CHECK_REFUSED(DeviceError, "", open_device("vulkan:99"));
  if (!devices.empty()) CHECK(open_device("vulkan:0") == open_device("vulkan:0"));
}

TEST_CASE("memory is counted, pooled and given back", "[backend]") {
  const Device device = make_cpu_device();
  const DeviceScope scope(device);
  const auto step = [] { return sum(ones({1000, 1000}) + ones({1000})).item<int>(); };
  step();
  CHECK(device.memory().live_bytes == 0);
  CHECK(device.memory().peak_bytes >= 4'000'000);
  CHECK(device.memory().peak_bytes < 5'000'000);
  const std::int64_t allocations = device.stats().allocations;
  CHECK(step() == 2'000'000);
  CHECK(device.stats().allocations == allocations);
  device.trim_memory();
  device.reset_peak_memory();
  CHECK(device.memory().cached_bytes == 0);
  CHECK(device.memory().peak_bytes == 0);

  // Ever-changing sizes must not pile up in the cache.
  for (std::int64_t size = 1 << 20; size < 12 << 20; size += size / 4) zeros({size});
  CHECK(device.memory().cached_bytes < 4 * device.memory().peak_bytes);
}

TEST_CASE("values pass to and from the host as by cast, whatever its floating-point mode", "[backend]") {
  const double above_one = 1 + 0x1p-30;
  const Tensor wide = tensor(above_one);
  std::fesetround(FE_UPWARD);
  const auto read = wide.item<float>();
  const Tensor written = tensor(above_one, {DType::float32});
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode == FE_UPWARD);
  CHECK(read == 1);
  CHECK(written.item<float>() == 1);

  const Tensor denormal = tensor(0x1p-140F);
  const detail::FloatMode flushing(detail::FloatMode::Denormals::flush);
  CHECK(denormal.item<double>() == 0x1p-140);
}

TEST_CASE("kernels neither depend on the host's floating-point mode nor change it", "[backend]") {
  const Tensor x = random_normal({200'000});
  const Tensor expected = x / 3;
  std::fesetround(FE_UPWARD);
  const Tensor got = x / 3;
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode == FE_UPWARD);
  CHECK_FINE(difference(got, expected, exact));

  const volatile float tiny = 1e-40F;
  const Tensor denormals = tensor(std::vector<float>(200'000, float{tiny}));
  CHECK(max(denormals * 2).item<float>() == 0);
  CHECK(min(cast(denormals, DType::float64)).item<double>() == double{tiny});
  CHECK(tiny * 2 > 0);
}

TEST_CASE("threads share a CPU device", "[backend][threads]") {
  const DeviceScope scope(make_cpu_device({.threads = 3}));
  const Tensor a = random_normal({150, 150});
  const Tensor expected = tanh(matmul(a, a));
  std::vector<std::string> problems(4);
  std::vector<std::thread> threads;
  threads.reserve(problems.size());
  for (std::string& problem : problems) {
    threads.emplace_back([&] {
      for (int i = 0; i < 30; ++i) problem += difference(tanh(matmul(a, a)), expected, exact);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& problem : problems) CHECK_FINE(problem);
}

}  // namespace
}  // namespace reel::test
