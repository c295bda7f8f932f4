#include <reel/device.hpp>

#include <ostream>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>

namespace reel {

Backend& Device::backend() const {
  if (!defined())
    detail::fail("Device", "the handle is empty; get one from cpu(), best_device() or open_device()");
  return *backend_;
}

const std::string& Device::name() const { return backend().info().name; }

const std::string& Device::description() const { return backend().info().description; }

void Device::synchronize() const { backend().synchronize(); }

void Device::set_strict(bool strict) const { backend().strict_.store(strict, std::memory_order_relaxed); }

DeviceStats Device::stats() const {
  DeviceStats stats = backend().stats();
  stats.fallbacks = backend().fallbacks_.load(std::memory_order_relaxed);
  return stats;
}

MemoryStats Device::memory() const { return backend().memory(); }

void Device::reset_peak_memory() const { backend().reset_peak_memory(); }

void Device::trim_memory() const { backend().trim_memory(); }

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return device.defined() ? out << device.name() : out << "no device";
}

}  // namespace reel
