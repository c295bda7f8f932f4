#include "backend.hpp"

#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/portable_kernels.hpp>

#include "kernels/kernels.hpp"

namespace reel {
namespace vk {

Region region_of(const Tensor& tensor) {
  const Region& whole = static_cast<const Allocation*>(storage::buffer(tensor))->region;
  const auto element = static_cast<std::int64_t>(size_of(tensor.dtype()));
  return {whole.buffer, whole.offset + tensor.layout().offset * element, tensor.size() * element};
}

VulkanBackend& VulkanBackend::of(Backend& backend, std::string_view op) {
  auto* found = dynamic_cast<VulkanBackend*>(&backend);
  if (found == nullptr) detail::fail(op, backend.info().name, " is not a Vulkan device");
  return *found;
}

VulkanBackend::VulkanBackend(std::unique_ptr<const Context> context, const VulkanOptions& options)
    : Backend({.name = context->name,
               .description = context->adapter.info.name,
               .host_memory = false,
               .fallback = cpu()}),
      context_(std::move(context)),
      stream_(std::make_unique<Stream>(*context_, options.pipeline_cache)) {
  allocator_ = std::make_unique<Allocator>(*context_, *stream_);  // NOLINT(*-prefer-member-initializer)
  add_portable_kernels(kernels());
  for (const auto add_family : kernel_families) add_family(kernels());
}

void* VulkanBackend::allocate(std::size_t bytes) {
  return allocator_->allocate(static_cast<std::int64_t>(bytes));
}

void VulkanBackend::release(void* buffer, std::size_t /*bytes*/) noexcept {
  allocator_->release(static_cast<Allocation*>(buffer));
}

void VulkanBackend::upload(const void* from, const Tensor& to) { stream_->upload(from, region_of(to)); }

void VulkanBackend::download(const Tensor& from, void* to) { stream_->download(region_of(from), to); }

void VulkanBackend::copy(const Tensor& from, const Tensor& to) {
  if (from.is_dense() && to.is_dense()) {
    stream_->copy(region_of(from), region_of(to));
  } else {
    copy_strided(from, to);
  }
}

void VulkanBackend::synchronize() { stream_->synchronize(); }

DeviceStats VulkanBackend::stats() const {
  DeviceStats stats = stream_->stats();
  stats.allocations = allocator_->allocations();
  return stats;
}

MemoryStats VulkanBackend::memory() const { return allocator_->memory(); }

void VulkanBackend::reset_peak_memory() { allocator_->reset_peak(); }

void VulkanBackend::trim_memory() {
  Backend::trim_memory();
  allocator_->trim();
}

Tuning Tuning::from_environment() {
  const std::string name = detail::platform::environment("REEL_VK_TUNING").value_or("");
  if (name.empty()) return {};
  if (name == "cpu") return {.cooperative = false};
  if (name == "gpu") return {.cooperative = true};
  if (name != "baseline")
    detail::fail("vulkan", "REEL_VK_TUNING is '", name, "'; expected cpu, gpu or baseline");
  return {.cooperative = true,
          .extensions = false,
          .always_flush = true,
          .max_binding_bytes = std::int64_t{128} << 20U,
          .max_groups = 65535};
}

Device make_device(const VulkanOptions& options, const Tuning& tuning) {
  return Device(std::make_shared<VulkanBackend>(std::make_unique<const Context>(options, tuning), options));
}

}  // namespace vk

std::vector<VulkanDeviceInfo> vulkan_devices() {
  try {
    std::vector<VulkanDeviceInfo> devices;
    std::string rejected;
    for (const vk::Adapter& adapter : vk::Instance({}).adapters(rejected)) devices.push_back(adapter.info);
    return devices;
  } catch (const DeviceError&) {
    return {};
  }
}

Device make_vulkan_device(const VulkanOptions& options) {
  return vk::make_device(options, vk::Tuning::from_environment());
}

std::vector<std::byte> vulkan_pipeline_cache(const Device& device) {
  auto* backend = dynamic_cast<vk::VulkanBackend*>(&device.backend());
  return backend != nullptr ? backend->stream().pipelines().cache() : std::vector<std::byte>();
}

}  // namespace reel
