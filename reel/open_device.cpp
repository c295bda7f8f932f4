#include <reel/open_device.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <reel/backend.hpp>
#include <reel/cpu_device.hpp>
#include <reel/detail/global.hpp>
#include <reel/detail/message.hpp>
#include <reel/vulkan_device.hpp>

namespace reel {
namespace {

/// Discrete GPUs, then other GPUs, then software drivers.
std::vector<VulkanDeviceInfo> ranked_vulkan_devices() {
  std::vector<VulkanDeviceInfo> devices = vulkan_devices();
  std::ranges::stable_sort(devices, std::greater(), [](const VulkanDeviceInfo& info) {
    return std::pair(info.is_gpu, info.is_discrete);
  });
  return devices;
}

/// Held weakly: a GPU closes when its last handle and tensor are gone.
struct OpenDevices {
  std::mutex mutex;
  std::map<int, std::weak_ptr<Backend>> by_index;
};

Device shared_vulkan_device(int index) {
  static constinit detail::Global<OpenDevices> devices;
  auto& [mutex, open] = devices.get([] { return OpenDevices(); });
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<Backend> backend = open[index].lock()) return Device(std::move(backend));
  Device device = make_vulkan_device({.index = index});
  open[index] = device.backend().weak_from_this();
  return device;
}

std::optional<Device> best_gpu() {
  for (const VulkanDeviceInfo& info : ranked_vulkan_devices()) {
    try {
      if (info.is_gpu) return shared_vulkan_device(info.index);
    } catch (const Error&) {
      continue;  // One that is listed but does not open is as good as none.
    }
  }
  return std::nullopt;
}

std::optional<int> vulkan_index(std::string_view name) {
  constexpr std::string_view prefix = "vulkan:";
  if (!name.starts_with(prefix)) return std::nullopt;
  int index = -1;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + prefix.size(), end, index).ptr != end || index < 0) return std::nullopt;
  return index;
}

}  // namespace

Device open_device(std::string_view name, const DeviceOptions& options) {
  if (name == "best") {
    if (std::optional<Device> gpu = best_gpu()) return *std::move(gpu);
    name = "cpu";
  }
  if (name == "cpu") return options.threads == 0 ? cpu() : make_cpu_device({.threads = options.threads});
  if (name == "vulkan") {
    const std::vector<VulkanDeviceInfo> devices = ranked_vulkan_devices();
    return devices.empty() ? make_vulkan_device() : shared_vulkan_device(devices.front().index);
  }
  if (const std::optional<int> index = vulkan_index(name)) return shared_vulkan_device(*index);
  detail::fail("open_device", "there is no device called '", name,
               "'; expected cpu, vulkan, vulkan:N or best");
}

Device best_device() { return open_device("best"); }

}  // namespace reel
