// Sharing a device, buffers and semaphores with the host.

#include <list>
#include <utility>

#include <reel/detail/message.hpp>
#include <reel/vulkan.hpp>

#include "backend.hpp"

namespace reel::vulkan {
namespace {

using detail::fail;
using vk::VulkanBackend;

/// A host's buffer in the guise of an allocation. Work that reads it may outlast its tensors.
class Loan {
 public:
  Loan(vk::Stream& stream, const vk::Region& region, std::shared_ptr<const void> keep_alive)
      : stream_(stream), allocation_{region, nullptr, {}, false}, keep_alive_{{std::move(keep_alive)}} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { stream_.retire(std::move(keep_alive_)); }

  vk::Allocation* allocation() noexcept { return &allocation_; }

 private:
  vk::Stream& stream_;
  vk::Allocation allocation_;
  std::list<vk::Retired> keep_alive_;
};

vk::Stream& stream_for(const Device& device, VkSemaphore semaphore, std::string_view op) {
  if (semaphore == VK_NULL_HANDLE) fail(op, "the semaphore is null");
  return VulkanBackend::of(device.backend(), op).stream();
}

}  // namespace

Device adopt(const Host& host, const VulkanOptions& options) {
  constexpr std::string_view op = "adopt";
  const auto require = [&](const void* handle, const char* name) {
    if (handle == nullptr) fail(op, "the host's ", name, " is null");
  };
  require(host.instance, "instance");
  require(host.physical_device, "physical_device");
  require(host.device, "device");
  require(host.queue, "queue");
  if (host.api_version < VK_API_VERSION_1_1)
    fail<DeviceError>(op, "the instance has Vulkan 1.0; Reel needs 1.1");
  if (!host.lock_queue != !host.unlock_queue) fail(op, "give both lock_queue and unlock_queue, or neither");
  if (options.index) fail(op, "the options ask for device ", *options.index, ", but the host has chosen one");
  return Device(std::make_shared<VulkanBackend>(
      std::make_unique<const vk::Context>(host, options, vk::Tuning::from_environment()), options));
}

Tensor borrow(const Device& device, const VkDescriptorBufferInfo& range, const TensorSpec& spec,
              std::shared_ptr<const void> keep_alive) {
  constexpr std::string_view op = "borrow";
  constexpr VkDeviceSize quad = 16;
  VulkanBackend& backend = VulkanBackend::of(device.backend(), op);
  if (range.buffer == VK_NULL_HANDLE) fail(op, "the buffer is null");
  if (range.range == VK_WHOLE_SIZE) fail(op, "the range is VK_WHOLE_SIZE; give it in bytes");
  if (range.offset % quad != 0) fail(op, "the offset, ", range.offset, ", is not a multiple of ", quad);
  // Vulkan does not tell a buffer's size, only this bound on it.
  VkMemoryRequirements needs{};
  backend.context().api.vkGetBufferMemoryRequirements(backend.context().device.get(), range.buffer, &needs);
  if (range.offset > needs.size || range.range > needs.size - range.offset)
    fail(op, range.range, " bytes at offset ", range.offset, " leave a buffer of at most ", needs.size,
         " bytes");

  // Bindings start where an allocation's would, so the tensor may begin a little way in.
  const auto offset = static_cast<std::int64_t>(range.offset);
  const std::int64_t lead = offset % vk::alignment;
  const std::int64_t bytes = lead + static_cast<std::int64_t>(range.range);
  const auto element = static_cast<std::int64_t>(size_of(spec.dtype));
  const auto loan = std::make_shared<Loan>(backend.stream(), vk::Region{range.buffer, offset - lead, bytes},
                                           std::move(keep_alive));
  Tensor tensor = storage::wrap_buffer(backend, {loan, loan->allocation()}, static_cast<std::size_t>(bytes),
                                       spec, lead / element, op);
  if (const std::int64_t read = vk::round_up(tensor.size() * element, quad); lead + read > bytes) {
    fail(op, "shaders read ", read, " bytes of a ", spec.dtype, " tensor of shape ", spec.shape,
         ", a multiple of ", quad, ", but the range has ", range.range);
  }
  return tensor;
}

VkDescriptorBufferInfo buffer_of(const Tensor& tensor) {
  constexpr std::string_view op = "buffer_of";
  VulkanBackend::of(storage::backend(tensor), op);
  if (tensor.size() == 0) fail(op, "a tensor of shape ", tensor.shape(), " has no buffer");
  if (!tensor.is_dense()) {
    fail(op, "shape ", tensor.shape(), " with strides ", tensor.strides(),
         " is not dense; call contiguous() first");
  }
  const vk::Region region = vk::region_of(tensor);
  return {region.buffer, static_cast<VkDeviceSize>(region.offset), static_cast<VkDeviceSize>(region.bytes)};
}

void wait(const Device& device, VkSemaphore semaphore, std::optional<std::uint64_t> value) {
  stream_for(device, semaphore, "wait").wait({semaphore, value});
}

void signal(const Device& device, VkSemaphore semaphore, std::optional<std::uint64_t> value) {
  stream_for(device, semaphore, "signal").signal({semaphore, value});
}

}  // namespace reel::vulkan
