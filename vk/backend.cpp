#include "backend.hpp"

#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/message.hpp>
#include <reel/portable_kernels.hpp>

#include "kernels/kernels.hpp"

namespace reel::vk {
namespace {

std::string describe_device(const Context& context) {
  const std::string& name = context.adapter.info.name;
  if (const auto& units = context.traits.matrix_units)
    return detail::join({name, ", float16 matrices of ", units->m, " x ", units->n, " x ", units->k});
  return spirv::has_matrix_shaders ? name : name + ", built without cooperative matrices";
}

}  // namespace

Binding bytes_of(const Tensor& tensor) {
  const auto element = static_cast<std::int64_t>(size_of(tensor.dtype()));
  return {static_cast<const Allocation*>(storage::buffer(tensor)), tensor.layout().offset * element,
          tensor.size() * element};
}

Region region_of(const Tensor& tensor) {
  const Binding bytes = bytes_of(tensor);
  return {bytes.allocation->region.buffer, bytes.allocation->region.offset + bytes.offset, bytes.bytes};
}

VulkanBackend* VulkanBackend::find(Backend& backend) noexcept {
  // The name comes first, since a backend that its host compiled without RTTI would crash the cast.
  return backend.info().name.starts_with("vulkan:") ? dynamic_cast<VulkanBackend*>(&backend) : nullptr;
}

VulkanBackend& VulkanBackend::of(Backend& backend, std::string_view op) {
  VulkanBackend* found = find(backend);
  if (found == nullptr) detail::fail(op, backend.info().name, " is not a Vulkan device");
  return *found;
}

VulkanBackend::VulkanBackend(std::unique_ptr<const Context> context, const VulkanOptions& options)
    : Backend({.name = context->name,
               .description = describe_device(*context),
               .host_memory = false,
               .fallback = cpu(),
               .matrix_unit_dtypes = context->traits.matrix_units ? DTypeSet{DType::float16} : DTypeSet{}}),
      context_(std::move(context)),
      stream_(std::make_unique<Stream>(*context_, options.pipeline_cache)) {
  allocator_ = std::make_unique<Allocator>(*context_, *stream_);  // NOLINT(*-prefer-member-initializer)
  // The dense copies of filters count against the device's memory, and only their records against this.
  constexpr std::int64_t form_record_bytes = std::int64_t{16} << 20U;
  pool().limit_forms(form_record_bytes);
  add_portable_kernels(kernels());
#define REEL_ADD(family) add_##family##_kernels(kernels());
  REEL_FAMILIES(REEL_ADD)
#undef REEL_ADD
}

Stream& VulkanBackend::stream() const {
  ExitGuard::refuse_if_forked();
  return *stream_;
}

Allocator& VulkanBackend::allocator() const {
  ExitGuard::refuse_if_forked();
  return *allocator_;
}

void* VulkanBackend::allocate(std::size_t bytes) {
  return allocator().allocate(static_cast<std::int64_t>(bytes));
}

void VulkanBackend::release(void* buffer, std::size_t /*bytes*/) noexcept {
  if (!ExitGuard::is_forked()) allocator_->release(static_cast<Allocation*>(buffer));
}

void VulkanBackend::upload(const void* from, const Tensor& to) { stream().upload(from, bytes_of(to)); }

void VulkanBackend::download(const Tensor& from, void* to) { stream().download(bytes_of(from), to); }

void VulkanBackend::copy(const Tensor& from, const Tensor& to) {
  if (from.is_dense() && to.is_dense()) {
    stream().copy(bytes_of(from), bytes_of(to));
  } else {
    copy_strided(from, to);
  }
}

void VulkanBackend::synchronize() { stream().synchronize(); }

DeviceStats VulkanBackend::stats() const {
  DeviceStats stats = stream().stats();
  stats.allocations = allocator().allocations();
  return stats;
}

MemoryStats VulkanBackend::memory() const { return allocator().memory(); }

void VulkanBackend::reset_peak_memory() { allocator().reset_peak(); }

void VulkanBackend::trim_memory() {
  Backend::trim_memory();
  allocator().trim();
  stream().trim();
}

}  // namespace reel::vk
