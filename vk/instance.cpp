#include "instance.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include <reel/detail/message.hpp>

#include "dispatch.hpp"
#include "exit_guard.hpp"

namespace reel::vk {
namespace {

using detail::fail;

#if defined(_WIN32)
constexpr std::array system_loaders{"vulkan-1.dll"};
#elif defined(__APPLE__)
// macOS searches neither where the Vulkan SDK installs the loader nor where Homebrew does.
constexpr std::array system_loaders{"libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
                                    "/opt/homebrew/lib/libvulkan.1.dylib"};
#elif defined(__ANDROID__)
constexpr std::array system_loaders{"libvulkan.so"};
#else
constexpr std::array system_loaders{"libvulkan.so.1"};
#endif

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

[[noreturn]] void refuse_without_driver() {
  fail<DeviceError>("vulkan",
                    "the loader found no driver with a device; install your GPU's Vulkan driver, or Mesa's "
                    "(mesa-vulkan-drivers), which also runs on a CPU");
}

template <bool fatal>
VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                      VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                      const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  std::fputs(detail::join({"reel: Vulkan validation: ", data->pMessage, "\n"}).c_str(), stderr);
  if (fatal) std::abort();
  return VK_FALSE;
}

/// The messenger that `REEL_VK_VALIDATE` asks for, if any.
std::optional<VkDebugUtilsMessengerCreateInfoEXT> requested_messenger() {
  const std::string mode = detail::platform::environment("REEL_VK_VALIDATE").value_or("0");
  if (mode == "0") return std::nullopt;
  if (mode != "1" && mode != "abort")
    fail("vulkan", "REEL_VK_VALIDATE is '", mode, "'; expected 0, 1 or abort");
  auto info =
      make<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
  info.messageSeverity =
      VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  // General messages are the loader's remarks on what is installed.
  info.messageType =
      VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
  info.pfnUserCallback = mode == "abort" ? report<true> : report<false>;
  return info;
}

/// The first family that computes, unless one computes and does not draw: that one runs beside the desktop.
std::optional<std::uint32_t> compute_family(const InstanceFunctions& api, VkPhysicalDevice device) {
  const std::vector<VkQueueFamilyProperties> families = queue_families(api, device);
  std::optional<std::uint32_t> found;
  for (std::uint32_t i = 0; i < families.size(); ++i) {
    if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if ((families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0) return i;
    if (!found) found = i;
  }
  return found;
}

std::int64_t largest_device_heap(const InstanceFunctions& api, VkPhysicalDevice device) {
  VkPhysicalDeviceMemoryProperties memory{};
  api.vkGetPhysicalDeviceMemoryProperties(device, &memory);
  VkDeviceSize largest = 0;
  for (std::uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    const VkMemoryHeap& heap = memory.memoryHeaps[i];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
  }
  return static_cast<std::int64_t>(largest);
}

}  // namespace

bool contains(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions,
                             [&](const auto& extension) { return name == extension.extensionName; });
}

std::vector<VkQueueFamilyProperties> queue_families(const InstanceFunctions& api, VkPhysicalDevice device) {
  std::uint32_t count = 0;
  api.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  api.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
  return families;
}

PFN_vkGetInstanceProcAddr Instance::open(const std::string& loader) {
  ExitGuard::refuse_if_unusable();
  std::string error;
  for (const char* system_loader : system_loaders) {
    const auto& library = library_.emplace(loader.empty() ? system_loader : loader.c_str());
    if (void* look_up = library.symbol("vkGetInstanceProcAddr"))
      return reinterpret_cast<PFN_vkGetInstanceProcAddr>(look_up);
    if (error.empty()) error = library.error().empty() ? "no vkGetInstanceProcAddr" : library.error();
  }
  fail<DeviceError>("vulkan", "the Vulkan loader is missing (", error,
                    "); install it (libvulkan1) and a driver");
}

Instance::Instance(VkInstance handle, PFN_vkGetInstanceProcAddr look_up)
    : owned_(false), look_up_(look_up != nullptr ? look_up : open({})), handle_(handle) {
  api_.load(look_up_, handle);
}

Instance::Instance(const std::string& loader) : look_up_(open(loader)) {
  if (look_up_(nullptr, "vkEnumerateInstanceVersion") == nullptr)
    fail<DeviceError>("vulkan", "the loader has only Vulkan 1.0; Reel needs 1.1");
  const auto available =
      enumerate<VkExtensionProperties>("vkEnumerateInstanceExtensionProperties",
                                       reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
                                           look_up_(nullptr, "vkEnumerateInstanceExtensionProperties")),
                                       nullptr);

  auto application = make<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Reel";
  application.apiVersion = VK_API_VERSION_1_1;
  auto info = make<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  std::vector<const char*> extensions;
#ifdef VK_KHR_portability_enumeration
  if (contains(available, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {  // Or MoltenVK stays hidden.
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
#endif

  const auto messenger = requested_messenger();
  const VkValidationFeatureEnableEXT synchronization =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  auto features = make<VkValidationFeaturesEXT>(VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT);
  if (messenger) {
    features.pNext = &*messenger;  // Covers the creation and destruction of the instance itself.
    features.enabledValidationFeatureCount = 1;
    features.pEnabledValidationFeatures = &synchronization;
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
  }
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  const auto create = reinterpret_cast<PFN_vkCreateInstance>(look_up_(nullptr, "vkCreateInstance"));
  const VkResult result = create(&info, nullptr, &handle_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) refuse_without_driver();
  if (result == VK_ERROR_LAYER_NOT_PRESENT && messenger) {
    // Not a DeviceError, which `vulkan_devices` would take for a machine without Vulkan.
    fail("vulkan", "REEL_VK_VALIDATE is set, but ", validation_layer,
         " is not installed (vulkan-validationlayers)");
  }
  check(result, "vkCreateInstance");
  api_.load(look_up_, handle_);
  if (!messenger) return;
  const VkResult listening = api_.vkCreateDebugUtilsMessengerEXT(handle_, &*messenger, nullptr, &messenger_);
  if (listening < 0) api_.vkDestroyInstance(handle_, nullptr);
  check(listening, "vkCreateDebugUtilsMessengerEXT");
}

Instance::~Instance() {
  if (messenger_ != VK_NULL_HANDLE) api_.vkDestroyDebugUtilsMessengerEXT(handle_, messenger_, nullptr);
  if (owned_) api_.vkDestroyInstance(handle_, nullptr);
}

std::vector<Adapter> Instance::adapters(std::string& rejected) const {
  // A loader whose drivers all lack their hardware gives this error rather than an empty list.
  std::uint32_t count = 0;
  const VkResult result = api_.vkEnumeratePhysicalDevices(handle_, &count, nullptr);
  if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && count == 0))
    refuse_without_driver();

  std::vector<Adapter> adapters;
  for (VkPhysicalDevice device :
       enumerate<VkPhysicalDevice>("vkEnumeratePhysicalDevices", api_.vkEnumeratePhysicalDevices, handle_)) {
    VkPhysicalDeviceProperties properties{};
    api_.vkGetPhysicalDeviceProperties(device, &properties);
    const std::optional<std::uint32_t> family = compute_family(api_, device);
    const auto reject = [&](const std::string& lack) {
      rejected += detail::join({"; ", properties.deviceName, " lacks ", lack});
    };
    if (properties.apiVersion < VK_API_VERSION_1_1) {
      reject("Vulkan 1.1");
    } else if (!family) {
      reject("a compute queue");
    } else if (properties.limits.maxPerStageDescriptorStorageBuffers < binding_count) {
      reject(detail::join({binding_count, " storage buffers for a shader"}));
    } else {
      adapters.push_back({device,
                          *family,
                          {.index = static_cast<int>(adapters.size()),
                           .name = properties.deviceName,
                           .memory_bytes = largest_device_heap(api_, device),
                           .is_gpu = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU,
                           .is_discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}});
    }
  }
  return adapters;
}

}  // namespace reel::vk
