#include "buffer.hpp"

#include <cstring>

#include <reel/detail/message.hpp>

namespace reel::vk {

std::vector<std::uint32_t> memory_types(const VkPhysicalDeviceMemoryProperties& memory,
                                        const VkMemoryRequirements& needs, Placement placement,
                                        bool discrete) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  constexpr VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  constexpr VkMemoryPropertyFlags ordinary = local | visible | cached | coherent;

  std::vector<std::uint32_t> types;
  // Drivers list the types with fewer flags, and the faster ones, first.
  const auto add_first = [&](VkMemoryPropertyFlags with, VkMemoryPropertyFlags without = 0) {
    for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      const auto [flags, heap] = memory.memoryTypes[i];
      if (((needs.memoryTypeBits >> i) & 1U) != 0 && (flags & with) == with &&
          (flags & (without | ~ordinary)) == 0 && needs.size <= memory.memoryHeaps[heap].size)
        return types.push_back(i);
    }
  };
  if (placement == Placement::host || placement == Placement::host_to_device) {
    const VkMemoryPropertyFlags preferred = placement == Placement::host ? cached : local;
    add_first(visible | preferred);
    add_first(visible, preferred);
    return types;
  }
  if (placement == Placement::unified) add_first(local | visible | coherent);
  add_first(local);
  // An integrated GPU may call only a small share of the memory its own, though it reaches all of it.
  if (!discrete) add_first(0, local);
  return types;
}

Buffer::Buffer(const Context& context, std::int64_t bytes, Placement placement)
    : context_(context), bytes_(bytes) {
  if (bytes > context.max_allocation_bytes) {
    detail::fail<OutOfMemory>(context.name, bytes, " bytes exceed maxMemoryAllocationSize or maxBufferSize, ",
                              context.max_allocation_bytes);
  }
  const DeviceFunctions& api = context.api;
  VkDevice device = context.device.get();
  auto info = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = static_cast<VkDeviceSize>(bytes);
  info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  const bool for_tensors = placement == Placement::device || placement == Placement::unified;
  if (for_tensors) {  // A renderer may draw from a tensor.
    info.usage |= VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                  VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    if (!context.sharing_families.empty()) info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    info.queueFamilyIndexCount = static_cast<std::uint32_t>(context.sharing_families.size());
    info.pQueueFamilyIndices = context.sharing_families.data();
  }
  buffer_ = context.create("vkCreateBuffer", api.vkCreateBuffer, info, api.vkDestroyBuffer);
  VkMemoryRequirements needs{};
  api.vkGetBufferMemoryRequirements(device, buffer_.get(), &needs);

  auto allocation = make<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  allocation.allocationSize = needs.size;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const std::vector<std::uint32_t> types =
      memory_types(context.available_memory(), needs, placement, context.adapter.info.is_discrete);
  if (types.empty()) {
    detail::fail<OutOfMemory>(context.name, bytes, " more bytes exceed ",
                              context.memory_budget ? "the driver's memory budget" : "every heap");
  }
  for (const std::uint32_t type : types) {
    allocation.memoryTypeIndex = type;
    result = api.vkAllocateMemory(device, &allocation, nullptr, &memory);
    if (result == VK_SUCCESS) break;
  }
  check(result, "vkAllocateMemory");
  memory_ = {device, memory, api.vkFreeMemory};
  check(api.vkBindBufferMemory(device, buffer_.get(), memory, 0), "vkBindBufferMemory");

  const VkMemoryPropertyFlags flags = context.memory.memoryTypes[allocation.memoryTypeIndex].propertyFlags;
  coherent_ = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0 && !context.tuning.always_flush;
  if (for_tensors && (placement == Placement::device || !coherent_)) return;
  void* mapped = nullptr;
  check(api.vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped), "vkMapMemory");
  mapped_ = static_cast<std::byte*>(mapped);
  cached_ = (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
}

VkMappedMemoryRange Buffer::range(std::int64_t offset, std::int64_t bytes) const {
  auto range = make<VkMappedMemoryRange>(VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE);
  range.memory = memory_.get();
  range.offset = static_cast<VkDeviceSize>(offset);
  range.size = static_cast<VkDeviceSize>(round_up(bytes, alignment));
  return range;
}

void Buffer::flush(std::int64_t offset, std::int64_t bytes) const {
  if (coherent_ || bytes == 0) return;
  const VkMappedMemoryRange written = range(offset, bytes);
  check(context_.api.vkFlushMappedMemoryRanges(context_.device.get(), 1, &written),
        "vkFlushMappedMemoryRanges");
}

void Buffer::read(std::int64_t offset, std::int64_t bytes, void* to) const {
  if (!coherent_) {
    const VkMappedMemoryRange stale = range(offset, bytes);
    check(context_.api.vkInvalidateMappedMemoryRanges(context_.device.get(), 1, &stale),
          "vkInvalidateMappedMemoryRanges");
  }
  std::memcpy(to, at(offset), static_cast<std::size_t>(bytes));
}

}  // namespace reel::vk
