// Reel inside a renderer. Each frame the renderer draws into its own buffer, Reel tone-maps it without a
// copy, and the renderer takes the result from Reel's buffer. Semaphores order the three steps on the GPU.

#include <bit>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include <vulkan/vulkan.h>

#include <reel/reel.hpp>
#include <reel/vulkan.hpp>

namespace {

constexpr std::int64_t side = 64;
constexpr VkDeviceSize image_bytes = side * side * 4 * sizeof(float);

void check(VkResult result) {
  if (result < 0) throw std::runtime_error("a Vulkan call gave " + std::to_string(result));
}

template <class Structure>
Structure make(VkStructureType type) {
  Structure structure{};
  structure.sType = type;
  return structure;
}

// What any renderer has already. Nothing in it knows of Reel.
struct Renderer {
  VkInstance instance{};
  VkPhysicalDevice physical_device{};
  VkDevice device{};
  std::uint32_t family = 0;
  VkQueue queue{};
  std::mutex queue_mutex;
  VkBuffer buffer{};  // The image that is drawn, and after it the one that is shown.
  VkDeviceMemory memory{};
  void* mapped = nullptr;
  VkCommandPool pool{};
  VkSemaphore drawn{};
  VkSemaphore processed{};

  Renderer() {
    auto application = make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_1;
    auto instance_info = make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    instance_info.pApplicationInfo = &application;
    check(vkCreateInstance(&instance_info, nullptr, &instance));
    std::uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical_device));
    vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, families.data());
    while ((families.at(family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++family;

    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
    auto device_info = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    device_info.queueCreateInfoCount = 1;
    device_info.pQueueCreateInfos = &queues;
    check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
    vkGetDeviceQueue(device, family, 0, &queue);

    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
    check(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
    const auto semaphore_info = make<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
    for (VkSemaphore* semaphore : {&drawn, &processed})
      check(vkCreateSemaphore(device, &semaphore_info, nullptr, semaphore));
    create_buffer();
  }

  void create_buffer() {
    auto info = make<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    info.size = 2 * image_bytes;
    info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    check(vkCreateBuffer(device, &info, nullptr, &buffer));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties kinds{};
    vkGetPhysicalDeviceMemoryProperties(physical_device, &kinds);
    std::uint32_t type = 0;  // Vulkan promises every buffer a coherent one.
    while (((needs.memoryTypeBits >> type) & 1U) == 0 ||
           (kinds.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0)
      ++type;
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
    check(vkAllocateMemory(device, &allocation, nullptr, &memory));
    check(vkBindBufferMemory(device, buffer, memory, 0));
    check(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  }

  ~Renderer() {
    vkDeviceWaitIdle(device);
    for (VkSemaphore semaphore : {drawn, processed}) vkDestroySemaphore(device, semaphore, nullptr);
    vkDestroyCommandPool(device, pool, nullptr);
    vkDestroyBuffer(device, buffer, nullptr);
    vkFreeMemory(device, memory, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
  }

  template <class Record>
  void submit(VkSemaphore wait, VkSemaphore signal, const Record& record) {
    const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                                 pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands{};
    check(vkAllocateCommandBuffers(device, &allocation, &commands));
    const auto begin = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    check(vkEndCommandBuffer(commands));
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            nullptr,
                            wait != VK_NULL_HANDLE ? 1U : 0U,
                            &wait,
                            &stage,
                            1,
                            &commands,
                            signal != VK_NULL_HANDLE ? 1U : 0U,
                            &signal};
    const std::scoped_lock lock(queue_mutex);
    check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  }

  // Paints the image evenly, and signals `drawn`.
  void draw(float brightness) {
    submit(VK_NULL_HANDLE, drawn, [&](VkCommandBuffer commands) {
      vkCmdFillBuffer(commands, buffer, 0, image_bytes, std::bit_cast<std::uint32_t>(brightness));
    });
  }

  // Takes `image` once `processed` is signalled, ends the frame, and gives the last pixel.
  float show(const VkDescriptorBufferInfo& image) {
    submit(processed, VK_NULL_HANDLE, [&](VkCommandBuffer commands) {
      const VkBufferCopy copy{image.offset, image_bytes, image.range};
      vkCmdCopyBuffer(commands, image.buffer, buffer, 1, &copy);
      const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                    VK_ACCESS_HOST_READ_BIT};
      vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                           &to_host, 0, nullptr, 0, nullptr);
    });
    const std::scoped_lock lock(queue_mutex);
    check(vkQueueWaitIdle(queue));
    return static_cast<const float*>(mapped)[2 * image_bytes / sizeof(float) - 1];
  }
};

}  // namespace

int main() try {
  if (reel::vulkan_devices().empty()) {
    std::cerr << "renderer: there is no Vulkan device\n";
    return 77;  // A skipped test.
  }
  Renderer renderer;
  const reel::Device gpu = reel::vulkan::adopt({.instance = renderer.instance,
                                                .physical_device = renderer.physical_device,
                                                .device = renderer.device,
                                                .queue_family = renderer.family,
                                                .queue = renderer.queue,
                                                .lock_queue = [&] { renderer.queue_mutex.lock(); },
                                                .unlock_queue = [&] { renderer.queue_mutex.unlock(); }});

  for (const float brightness : {1.F, 3.F, 7.F}) {
    renderer.draw(brightness);

    reel::vulkan::wait(gpu, renderer.drawn);
    const reel::Tensor image =
        reel::vulkan::borrow(gpu, {renderer.buffer, 0, image_bytes}, {{side, side, 4}});
    const reel::Tensor toned = image / (1 + mean(image));
    reel::vulkan::signal(gpu, renderer.processed);

    // `toned` lives until the renderer has read it.
    const float pixel = renderer.show(reel::vulkan::buffer_of(toned));
    std::cout << "a brightness of " << brightness << " is shown as " << pixel << '\n';
    if (!(std::abs(pixel - brightness / (1 + brightness)) < 1e-5F)) return 1;
  }
} catch (const std::exception& error) {
  std::cerr << "renderer: " << error.what() << '\n';
  return 1;
}
