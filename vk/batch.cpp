#include "batch.hpp"

#include <limits>

namespace reel::vk {
namespace {

constexpr VkPipelineStageFlags device_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags device_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags device_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

VkDeviceSize size(std::int64_t bytes) { return static_cast<VkDeviceSize>(bytes); }

}  // namespace

Batch::Batch(const Context& context, const Pipelines& pipelines) : context_(context), pipelines_(pipelines) {
  const DeviceFunctions& api = context.api;
  auto pool = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT;
  pool.queueFamilyIndex = context.adapter.queue_family;
  command_pool_ =
      context.create("vkCreateCommandPool", api.vkCreateCommandPool, pool, api.vkDestroyCommandPool);
  auto buffer = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  buffer.commandPool = command_pool_.get();
  buffer.commandBufferCount = 1;
  check(api.vkAllocateCommandBuffers(context.device.get(), &buffer, &buffer_), "vkAllocateCommandBuffers");
  fence_ = context.create("vkCreateFence", api.vkCreateFence,
                          make<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO), api.vkDestroyFence);
  if (context.submission_seconds && context.timestamp_bits > 0) timestamps_.emplace(context);
  if (context.push_descriptors) return;

  const VkDescriptorPoolSize descriptors{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity * binding_count};
  auto descriptor_pool = make<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
  descriptor_pool.maxSets = capacity;
  descriptor_pool.poolSizeCount = 1;
  descriptor_pool.pPoolSizes = &descriptors;
  descriptor_pool_ = context.create("vkCreateDescriptorPool", api.vkCreateDescriptorPool, descriptor_pool,
                                    api.vkDestroyDescriptorPool);
  const std::vector<VkDescriptorSetLayout> layouts(capacity, pipelines.set_layout());
  auto sets = make<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  sets.descriptorPool = descriptor_pool_.get();
  sets.descriptorSetCount = capacity;
  sets.pSetLayouts = layouts.data();
  sets_.resize(capacity);
  check(api.vkAllocateDescriptorSets(context.device.get(), &sets, sets_.data()), "vkAllocateDescriptorSets");
}

void Batch::begin() {
  const DeviceFunctions& api = context_.api;
  check(api.vkResetFences(context_.device.get(), 1, &fence_.get()), "vkResetFences");
  check(api.vkResetCommandPool(context_.device.get(), command_pool_.get(), 0), "vkResetCommandPool");
  auto info = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  info.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  check(api.vkBeginCommandBuffer(buffer_, &info), "vkBeginCommandBuffer");
  if (timestamps_) timestamps_->record(buffer_, Timestamps::start);
  state_ = State::recording;
  commands_ = 0;
  bound_ = VK_NULL_HANDLE;
}

void Batch::barrier() { barrier(device_stages, device_reads | device_writes); }

void Batch::barrier(VkPipelineStageFlags stages, VkAccessFlags access) {
  auto memory = make<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  memory.srcAccessMask = device_writes;
  memory.dstAccessMask = access;
  context_.api.vkCmdPipelineBarrier(buffer_, device_stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Batch::copy(const Region& from, const Region& to) {
  const VkBufferCopy bytes{size(from.offset), size(to.offset), size(from.bytes)};
  context_.api.vkCmdCopyBuffer(buffer_, from.buffer, to.buffer, 1, &bytes);
  ++commands_;
}

void Batch::clear(const Region& region) {
  context_.api.vkCmdFillBuffer(buffer_, region.buffer, size(region.offset), size(region.bytes), 0);
  ++commands_;
}

void Batch::timestamp(const Timestamps& timestamps, Timestamps::Query query) {
  timestamps.record(buffer_, query);
  ++commands_;
}

void Batch::bind(const Regions& regions) {
  const bool push = context_.push_descriptors;
  VkDescriptorSet set = push ? VK_NULL_HANDLE : sets_[static_cast<std::size_t>(commands_)];
  std::array<VkDescriptorBufferInfo, binding_count> buffers{};
  std::array<VkWriteDescriptorSet, binding_count> writes{};
  std::uint32_t count = 0;
  for (std::uint32_t i = 0; i < binding_count; ++i) {
    const bool declared = regions[i].buffer != VK_NULL_HANDLE;
    if (push && !declared) continue;
    // A set is rewritten whole: what it held before may have been destroyed, and some drivers look at it all.
    const Region& region = regions[declared ? i : spill_binding];
    buffers[count] = {region.buffer, size(region.offset), size(region.bytes)};
    VkWriteDescriptorSet& write = writes[count];
    write.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
    write.dstSet = set;
    write.dstBinding = i;
    write.descriptorCount = 1;
    write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    write.pBufferInfo = &buffers[count++];
  }
  const DeviceFunctions& api = context_.api;
  if (push) {
    api.vkCmdPushDescriptorSetKHR(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, count,
                                  writes.data());
  } else {
    api.vkUpdateDescriptorSets(context_.device.get(), count, writes.data(), 0, nullptr);
    api.vkCmdBindDescriptorSets(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1, &set, 0,
                                nullptr);
  }
}

void Batch::dispatch(VkPipeline pipeline, const Regions& regions, const std::uint32_t* pushed,
                     std::int64_t groups) {
  const DeviceFunctions& api = context_.api;
  if (pipeline != bound_) api.vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  bound_ = pipeline;
  bind(regions);
  api.vkCmdPushConstants(buffer_, pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         pushed_words * sizeof(std::uint32_t), pushed);
  api.vkCmdDispatch(buffer_, static_cast<std::uint32_t>(groups), 1, 1);
  ++commands_;
}

void Batch::submit(const Semaphore& wait, const Semaphore& signal) {
  if (timestamps_) timestamps_->record(buffer_, Timestamps::end);
  // A fence alone does not make the device's writes available to the host.
  barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  check(context_.api.vkEndCommandBuffer(buffer_), "vkEndCommandBuffer");
  auto info = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1;
  info.pCommandBuffers = &buffer_;
  // A wait holds back all later commands of the queue, and a signal follows all earlier ones.
  const VkPipelineStageFlags held_back = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  info.waitSemaphoreCount = wait.handle != VK_NULL_HANDLE ? 1 : 0;
  info.pWaitSemaphores = &wait.handle;
  info.pWaitDstStageMask = &held_back;
  info.signalSemaphoreCount = signal.handle != VK_NULL_HANDLE ? 1 : 0;
  info.pSignalSemaphores = &signal.handle;
  const std::uint64_t wait_value = wait.value.value_or(0);
  const std::uint64_t signal_value = signal.value.value_or(0);
  const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             nullptr,
                                             info.waitSemaphoreCount,
                                             &wait_value,
                                             info.signalSemaphoreCount,
                                             &signal_value};
  if (wait.value || signal.value) info.pNext = &values;
  context_.submit(info, fence_.get());
  state_ = State::in_flight;
}

bool Batch::done() {
  if (!in_flight()) return true;
  const VkResult status = context_.api.vkGetFenceStatus(context_.device.get(), fence_.get());
  check(status, "vkGetFenceStatus");
  if (status == VK_SUCCESS) state_ = State::idle;
  return status == VK_SUCCESS;
}

std::optional<double> Batch::seconds() const {
  return timestamps_ ? std::optional(timestamps_->seconds()) : std::nullopt;
}

void Batch::wait() {
  if (!in_flight()) return;
  wait_for_fence();
  state_ = State::idle;
}

void Batch::wait_for_fence() const {
  VkResult status = VK_TIMEOUT;
  while (status == VK_TIMEOUT) {
    status = context_.api.vkWaitForFences(context_.device.get(), 1, &fence_.get(), VK_TRUE,
                                          std::numeric_limits<std::uint64_t>::max());
  }
  check(status, "vkWaitForFences");
}

}  // namespace reel::vk
