// Reel as the guest of a program that uses Vulkan itself, and its pipeline cache.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>

#include <reel/detail/platform.hpp>
#include <reel/io/pipeline_cache.hpp>
#include <reel/vulkan.hpp>

#include "../support/source_folder.hpp"
#include "../support/temporary_folder.hpp"
#include "backend.hpp"
#include "module.hpp"
#include "pipeline_cache.hpp"
#include "support.hpp"
#include "support/system.hpp"

namespace reel::test {
namespace {

/// The host: a device with timeline semaphores, a queue behind a lock, and a mapped buffer.
class Renderer {
 public:
  explicit Renderer(std::vector<const char*> extensions = {}) {
    std::string rejected;
    const vk::Adapter adapter = instance_.adapters(rejected).at(0);
    extensions.push_back(VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME);
    const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, adapter.queue_family, 1, &priority};
    extensions_ = std::move(extensions);
    info_.enabledExtensionCount = static_cast<std::uint32_t>(extensions_.size());
    info_.ppEnabledExtensionNames = extensions_.data();
    VkDeviceCreateInfo info = info_;
    info.pNext = &timelines;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    host = {.instance = instance_.handle(),
            .physical_device = adapter.handle,
            .queue_family = adapter.queue_family,
            .device_info = &info_,
            .lock_queue =
                [this] {
                  queue_mutex_.lock();
                  ++locks;
                },
            .unlock_queue = [this] { queue_mutex_.unlock(); }};
    vk::check(instance_.api().vkCreateDevice(adapter.handle, &info, nullptr, &host.device), "vkCreateDevice");
    device_ = {host.device, {function<PFN_vkDestroyDevice>("vkDestroyDevice")}};
    function<PFN_vkGetDeviceQueue>("vkGetDeviceQueue")(host.device, host.queue_family, 0, &host.queue);
    context_ = std::make_unique<vk::Context>(host, VulkanOptions{}, vk::Tuning{});
    buffer = std::make_unique<vk::Buffer>(*context_, 4096, vk::Placement::host);
    pipelines_ = std::make_unique<vk::Pipelines>(*context_, std::span<const std::byte>());
    batch = std::make_unique<vk::Batch>(*context_, *pipelines_);
  }

  template <class Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(instance_.api().vkGetDeviceProcAddr(host.device, name));
  }

  VkSemaphore timeline() {
    const VkSemaphoreTypeCreateInfo kind{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &kind, 0};
    semaphores_.push_back(context_->create("vkCreateSemaphore",
                                           function<PFN_vkCreateSemaphore>("vkCreateSemaphore"), info,
                                           function<PFN_vkDestroySemaphore>("vkDestroySemaphore")));
    return semaphores_.back().get();
  }

  void signal(VkSemaphore timeline, std::uint64_t value) const {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, timeline, value};
    vk::check(function<PFN_vkSignalSemaphore>("vkSignalSemaphoreKHR")(host.device, &info),
              "vkSignalSemaphore");
  }

  /// Gives the timeline's value once it has reached `least`, or after a minute.
  std::uint64_t wait(VkSemaphore timeline, std::uint64_t least) const {
    constexpr std::uint64_t nanoseconds = 60'000'000'000;
    const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &least};
    vk::check(function<PFN_vkWaitSemaphores>("vkWaitSemaphoresKHR")(host.device, &info, nanoseconds),
              "vkWaitSemaphores");
    std::uint64_t value = 0;
    function<PFN_vkGetSemaphoreCounterValue>("vkGetSemaphoreCounterValueKHR")(host.device, timeline, &value);
    return value;
  }

  VkDescriptorBufferInfo range(VkDeviceSize offset, VkDeviceSize bytes) const {
    return {buffer->region(0, 0).buffer, offset, bytes};
  }

  /// Makes the buffer's floats `first`, `first + 1`, ...
  void count_from(float first) const {
    std::array<float, 1024> values{};
    std::iota(values.begin(), values.end(), first);
    std::memcpy(buffer->at(0), values.data(), sizeof(values));
    buffer->flush(0, sizeof(values));
  }

 private:
  vk::Instance instance_{std::string()};
  std::vector<const char*> extensions_;
  VkDeviceCreateInfo info_ = vk::make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  std::unique_ptr<VkDevice_T, vk::Context::DestroyDevice> device_;
  std::mutex queue_mutex_;
  std::unique_ptr<vk::Context> context_;
  std::unique_ptr<vk::Pipelines> pipelines_;
  std::vector<vk::Owned<VkSemaphore>> semaphores_;

 public:
  vulkan::Host host;
  std::int64_t locks = 0;
  std::unique_ptr<vk::Buffer> buffer;
  std::unique_ptr<vk::Batch> batch;
};

const vk::Context& context_of(const Device& device) {
  return vk::VulkanBackend::of(device.backend(), "test").context();
}

TEST_CASE("An adopted device uses the host's lock and extensions, and destroys nothing",
          "[vulkan][interop]") {
  const Renderer renderer;
  std::int64_t submits = 0;
  for (int round = 0; round < 2; ++round) {
    const Device device = vulkan::adopt(renderer.host);
    CHECK_FALSE(context_of(device).push_descriptors);
    CHECK_FALSE(context_of(device).float_controls);
    CHECK_FINE(against_cpu(device, {noise({9, 9})}, [](Operands t) { return matmul(t[0], t[0]); }));
    submits += device.stats().submits;
    CHECK(renderer.locks == submits);
  }
  if (!context_of(make_vulkan_device({.index = 0})).push_descriptors) return;
  const Renderer pushing({VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME});
  const Device device = vulkan::adopt(pushing.host);
  CHECK(context_of(device).push_descriptors);
  CHECK(sum(ones({5}, {.device = device})).item<float>() == 5);
}

TEST_CASE("A host's buffer is read in place and never written", "[vulkan][interop]") {
  const Renderer renderer;
  const Device device = vulkan::adopt(renderer.host);
  renderer.count_from(0);
  for (const int first : {0, 4, 68, 1016}) {
    const auto borrow = [&] { return vulkan::borrow(device, renderer.range(4 * first, 32), {{2, 3}}); };
    const Tensor expected = reshape(tensor({0.F, 1.F, 2.F, 3.F, 4.F, 5.F}), {2, 3}) + first;
    CHECK_FINE(difference(borrow() * 2, expected * 2, exact));
    CHECK_FINE(difference(matmul(borrow(), transpose(borrow())), matmul(expected, transpose(expected))));
    CHECK_FINE(difference(borrow(), expected, exact));
    CHECK(vulkan::buffer_of(borrow()).buffer == renderer.range(0, 0).buffer);
    CHECK(vulkan::buffer_of(borrow()).offset == static_cast<VkDeviceSize>(4 * first));
  }
  // An op would take over any other buffer that is moved in whole.
  CHECK(sum(-vulkan::borrow(device, renderer.range(0, 16), {{4}})).item<float>() == -6);
  CHECK(sum(vulkan::borrow(device, renderer.range(0, 16), {{4}})).item<float>() == 6);
}

TEST_CASE("Waits and signals do not block, however many are pending", "[vulkan][interop]") {
  Renderer renderer;
  VkSemaphore drawn = renderer.timeline();
  VkSemaphore computed = renderer.timeline();
  const Device device = vulkan::adopt(renderer.host);
  constexpr std::uint64_t frames = 40;
  for (std::uint64_t frame = 1; frame <= frames; ++frame) {
    vulkan::wait(device, drawn, frame);
    vulkan::signal(device, computed, frame);
  }
  CHECK(device.stats().waits == 0);
  renderer.signal(drawn, frames);
  CHECK(renderer.wait(computed, frames) == frames);
  device.synchronize();
}

TEST_CASE("Semaphores order the host's work and Reel's", "[vulkan][interop]") {
  Renderer renderer;
  // Only timelines may be waited for this early. examples/renderer.cpp has binary semaphores.
  VkSemaphore drawn = renderer.timeline();
  VkSemaphore computed = renderer.timeline();
  const Device device = vulkan::adopt(renderer.host);
  for (int frame = 1; frame <= 10; ++frame) {
    auto owner = std::make_shared<int>();
    const std::weak_ptr<int> kept = owner;
    vulkan::wait(device, drawn, frame);
    const Tensor y = vulkan::borrow(device, renderer.range(0, 16), {{4}}, std::move(owner)) * 2;
    vulkan::signal(device, computed, frame);
    CHECK_FALSE(kept.expired());

    const VkDescriptorBufferInfo result = vulkan::buffer_of(y);
    renderer.batch->begin();
    renderer.batch->copy({result.buffer, static_cast<std::int64_t>(result.offset), 16},
                         renderer.buffer->region(256, 16));
    renderer.batch->submit({computed, frame}, {});
    renderer.count_from(static_cast<float>(frame));  // Only now, with all the work submitted.
    renderer.signal(drawn, frame);
    renderer.batch->wait();
    std::array<float, 4> seen{};
    renderer.buffer->read(256, sizeof(seen), seen.data());
    CHECK(seen[0] == static_cast<float>(2 * frame));
    CHECK(seen[3] == static_cast<float>(2 * frame + 6));
    device.synchronize();
    CHECK(kept.expired());
  }
  vulkan::signal(device, drawn, 50);
  // Waiting for the device would not do: Mesa raises a timeline a moment after it has signalled the fence.
  CHECK(renderer.wait(drawn, 50) == 50);
  device.synchronize();
}

/// Vulkan's functions as a host could hand them out, with a vkWaitForFences that stays put until the gate
/// opens. A timeline semaphore would be simpler, but the validation layer of SDK 1.3.239 times out on one
/// that is signalled during a wait.
namespace gated {

std::atomic<bool> open{true};
std::atomic<bool> waiting{false};
PFN_vkGetInstanceProcAddr real_instance_function = nullptr;
PFN_vkGetDeviceProcAddr real_device_function = nullptr;

VKAPI_ATTR VkResult VKAPI_CALL wait_for_fences(VkDevice device, std::uint32_t count, const VkFence* fences,
                                               VkBool32 all, std::uint64_t timeout) {
  while (!open) {
    waiting = true;
    std::this_thread::yield();
  }
  return reinterpret_cast<PFN_vkWaitForFences>(real_device_function(device, "vkWaitForFences"))(
      device, count, fences, all, timeout);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char* name) {
  if (std::strcmp(name, "vkWaitForFences") != 0) return real_device_function(device, name);
  return reinterpret_cast<PFN_vkVoidFunction>(wait_for_fences);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction real = real_instance_function(instance, name);
  if (std::strcmp(name, "vkGetDeviceProcAddr") != 0) return real;
  real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(real);
  return reinterpret_cast<PFN_vkVoidFunction>(device_function);
}

}  // namespace gated

TEST_CASE("A thread that waits for a read lets others record", "[vulkan][interop]") {
  Renderer renderer;
  const detail::platform::SharedLibrary loader(on_windows ? "vulkan-1.dll" : "libvulkan.so.1");
  gated::real_instance_function =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(loader.symbol("vkGetInstanceProcAddr"));
  REQUIRE(gated::real_instance_function != nullptr);
  renderer.host.get_instance_proc_addr = gated::instance_function;
  const Device device = vulkan::adopt(renderer.host);
  const Tensor x = full({}, 3, {.device = device});
  gated::open = false;
  std::future<float> read = std::async(std::launch::async, [&] { return x.item<float>(); });
  while (!gated::waiting) std::this_thread::yield();
  const Tensor y = x + 1;
  CHECK(read.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  gated::open = true;
  CHECK(read.get() == 3);
  CHECK(y.item<float>() == 4);
}

TEST_CASE("Sharing with a host refuses what cannot work", "[vulkan][interop]") {
  CHECK_REFUSED(InvalidArgument, "adopt: the host's instance is null", vulkan::adopt({}));
  CHECK_REFUSED(InvalidArgument, "buffer_of: cpu is not a Vulkan device", vulkan::buffer_of(ones({1})));
  const Renderer renderer;
  const auto changed = [&](void (*change)(vulkan::Host&)) {
    vulkan::Host host = renderer.host;
    change(host);
    return vulkan::adopt(host);
  };
  CHECK_REFUSED(InvalidArgument, "no queue family 99", changed([](auto& h) { h.queue_family = 99; }));
  CHECK_REFUSED(InvalidArgument, "no queue family 98",
                changed([](auto& h) { h.other_queue_families = {98}; }));
  CHECK_REFUSED(InvalidArgument, "or neither", changed([](auto& h) { h.unlock_queue = nullptr; }));
  CHECK_REFUSED(DeviceError, "needs 1.1", changed([](auto& h) { h.api_version = VK_API_VERSION_1_0; }));
  CHECK_REFUSED(InvalidArgument, "the host has chosen", vulkan::adopt(renderer.host, {.index = 0}));

  const Device device = vulkan::adopt(renderer.host);
  const auto borrow = [&](VkDeviceSize offset, VkDeviceSize bytes, std::int64_t size) {
    return vulkan::borrow(device, renderer.range(offset, bytes), {{size}});
  };
  CHECK_REFUSED(InvalidArgument, "not a multiple of 16", borrow(4, 16, 4));
  CHECK_REFUSED(InvalidArgument, "leaves a buffer of 16 bytes", borrow(0, 16, 5));
  CHECK_REFUSED(InvalidArgument, "shaders read 32 bytes", borrow(0, 20, 5));
  CHECK_REFUSED(InvalidArgument, "leave a buffer of at most", borrow(1 << 20, 16, 4));
  CHECK_REFUSED(InvalidArgument, "VK_WHOLE_SIZE", borrow(0, VK_WHOLE_SIZE, 4));
  CHECK_REFUSED(InvalidArgument, "negative", borrow(0, 16, -1));
  CHECK_REFUSED(InvalidArgument, "has no buffer", vulkan::buffer_of(borrow(0, 0, 0)));
  CHECK_REFUSED(InvalidArgument, "not dense",
                vulkan::buffer_of(transpose(reshape(borrow(0, 16, 4), {2, 2}))));
  CHECK_REFUSED(InvalidArgument, "wait: the semaphore is null", vulkan::wait(device, VK_NULL_HANDLE));
}

constexpr std::uint32_t add_scaled[] = {
// NOLINT(modernize-avoid-c-arrays)
#include "add_scaled.inc"
};

TEST_CASE("A user's shader runs on any views, in pieces, with its own constants", "[vulkan][interop]") {
  const Device device = vk::make_device({}, {.max_groups = 3, .memory_bytes = 1 << 20});
  const Tensor whole = noise({2, 31, 31}).to(device);
  const std::array inputs{unstack(whole)[1], transpose(unstack(whole)[0])};
  const Tensor y = storage::allocate(device.backend(), {{31, 31}});
  const KernelCall call{device.backend(), Inputs(inputs), {&y, 1}};
  const std::array factor{0.5F};
  const vulkan::ShaderLaunch launch{.groups = 16, .parameters = std::as_bytes(std::span(factor))};
  // The code need not outlive the call.
  vulkan::run_shader(call, std::vector(std::begin(add_scaled), std::end(add_scaled)), launch);
  CHECK_FINE(difference(y, inputs[0] + inputs[1] * 0.5 + 7));

  const std::span code(add_scaled);
  CHECK_REFUSED(InvalidArgument, "not SPIR-V", vulkan::run_shader(call, code.subspan(1), launch));
  CHECK_REFUSED(InvalidArgument, "cut short", vulkan::run_shader(call, code.first(6), launch));
  CHECK_REFUSED(InvalidArgument, "-1 groups", vulkan::run_shader(call, code, {.groups = -1}));
  CHECK_REFUSED(InvalidArgument, "at most 124",
                vulkan::run_shader(call, code, {.parameters = std::vector<std::byte>(128)}));
  CHECK_REFUSED(InvalidArgument, "declares binding 2",
                vulkan::run_shader({device.backend(), call.inputs, {}}, code, launch));
  CHECK_REFUSED(InvalidArgument, "is a view",
                vulkan::run_shader({device.backend(), call.inputs, inputs}, code, launch));
  CHECK_REFUSED(InvalidArgument, "cpu is not a Vulkan device",
                vulkan::run_shader({cpu().backend(), call.inputs, call.outputs}, code, launch));
}

TEST_CASE("A module's constants can be given as their defaults", "[vulkan][interop]") {
  const Device device = make_vulkan_device();
  const std::array inputs{ones({2}, {.device = device}), ones({2}, {.device = device})};
  const Tensor y = storage::allocate(device.backend(), {{2}});
  const auto run_with = [&](const std::vector<std::uint32_t>& constants) {
    const std::array factor{2.F};
    vulkan::run_shader({device.backend(), Inputs(inputs), {&y, 1}}, vk::with_defaults(add_scaled, constants),
                       {.groups = 1, .parameters = std::as_bytes(std::span(factor))});
    return y.to_vector<float>()[1];
  };
  constexpr auto ten = std::bit_cast<std::uint32_t>(10.F);
  CHECK(run_with({ten}) == 13);
  CHECK(run_with({ten, 0, 0}) == 3);
  CHECK(run_with({ten, 1, 1}) == -13);
}

TEST_CASE("A module loses what `precise` leaves, and nothing else", "[vulkan][interop]") {
  constexpr std::uint32_t decorate = 3U << 16U | 71U;
  const std::vector<std::uint32_t> header{0x07230203, 0x10300, 0, 9, 0};
  std::vector<std::uint32_t> relaxed = header;
  relaxed.insert(relaxed.end(), {decorate, 7, 0});
  std::vector<std::uint32_t> precise = relaxed;
  precise.insert(precise.end(), {decorate, 8, 42});
  CHECK(vk::without_precise(precise) == relaxed);
}

TEST_CASE("A pipeline cache reaches only the driver that made it, and only whole", "[vulkan][interop]") {
  const std::vector<std::byte> data(40, std::byte{7});
  const VkPhysicalDeviceProperties driver{};
  const std::vector<std::byte> sealed = vk::seal(driver, data);
  CHECK(std::ranges::equal(vk::unseal(driver, sealed), data));
  for (std::size_t i = 0; i < sealed.size(); ++i) {
    std::vector<std::byte> damaged = sealed;
    damaged[i] ^= std::byte{1};
    CHECK(vk::unseal(driver, damaged).empty());
    CHECK(vk::unseal(driver, std::span(sealed).first(i)).empty());
  }
  std::array<VkPhysicalDeviceProperties, 4> others{};
  others[0].vendorID = others[1].deviceID = others[2].driverVersion = others[3].pipelineCacheUUID[15] = 1;
  for (const VkPhysicalDeviceProperties& other : others) CHECK(vk::unseal(other, sealed).empty());

  const TemporaryFolder folder;
  CHECK(io::load_pipeline_cache(folder / "cache").empty());
  io::save_pipeline_cache(folder / "cache", sealed);
  io::save_pipeline_cache(folder / "cache", vulkan_pipeline_cache(cpu()));
  CHECK(io::load_pipeline_cache(folder / "cache") == sealed);
  for (int run = 0; run < 2; ++run) {  // First with the stale file, then with its own.
    const Device device = make_vulkan_device({.pipeline_cache = io::load_pipeline_cache(folder / "cache")});
    CHECK(sum(ones({5}, {.device = device})).item<float>() == 5);
    io::save_pipeline_cache(folder / "cache", vulkan_pipeline_cache(device));
    CHECK(vk::unseal(context_of(device).properties, io::load_pipeline_cache(folder / "cache")).size() >=
          sizeof(VkPipelineCacheHeaderVersionOne));
  }
}

TEST_CASE("A pipeline cache of release 1.0 is still taken", "[vulkan][interop]") {
  VkPhysicalDeviceProperties driver{};
  driver.vendorID = 1;
  driver.deviceID = 2;
  driver.driverVersion = 3;
  std::ranges::fill(driver.pipelineCacheUUID, 4);
  const std::vector<std::byte> file = io::load_pipeline_cache(source_folder() / "test/vk/pipeline_cache.bin");
  const std::string_view data = "the bytes of a driver";
  CHECK(std::ranges::equal(vk::unseal(driver, file), std::as_bytes(std::span(data))));
}

}  // namespace
}  // namespace reel::test
