#include <reel/default_device.hpp>

#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/chosen_device.hpp>
#include <reel/detail/message.hpp>

namespace reel {
namespace {

constinit thread_local const Device* scoped_device = nullptr;

}  // namespace

Device default_device() { return scoped_device != nullptr ? *scoped_device : cpu(); }

Device detail::device_or_default(const Device& device) {
  return device.defined() ? device : default_device();
}

Device detail::host_device(const Device& device) {
  const Device chosen = device_or_default(device);
  return device.defined() || chosen.backend().info().host_memory ? chosen : cpu();
}

DeviceScope::DeviceScope(Device device) : device_(std::move(device)), previous_(scoped_device) {
  if (!device_.defined()) detail::fail("DeviceScope", "the device handle is empty");
  scoped_device = &device_;
}

DeviceScope::~DeviceScope() { scoped_device = previous_; }

}  // namespace reel
