#include "pipeline_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace reel::vk {
namespace {

using Hash = std::array<std::byte, 8>;

/// 64-bit FNV-1a.
Hash hash_of(const VkPhysicalDeviceProperties& driver, std::span<const std::byte> data) {
  const std::array<std::uint32_t, 4> identity{driver.vendorID, driver.deviceID, driver.driverVersion,
                                              sizeof(void*)};
  std::uint64_t hash = 0xcbf29ce484222325U;
  const auto add = [&](std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3U;
  };
  add(std::as_bytes(std::span(identity)));
  add(std::as_bytes(std::span(driver.pipelineCacheUUID)));
  add(data);
  return std::bit_cast<Hash>(hash);
}

}  // namespace

std::vector<std::byte> seal(const VkPhysicalDeviceProperties& driver, std::span<const std::byte> data) {
  std::vector<std::byte> sealed(sizeof(Hash) + data.size());
  std::ranges::copy(data, std::ranges::copy(hash_of(driver, data), sealed.begin()).out);
  return sealed;
}

std::span<const std::byte> unseal(const VkPhysicalDeviceProperties& driver,
                                  std::span<const std::byte> sealed) {
  if (sealed.size() < sizeof(Hash)) return {};
  const std::span<const std::byte> data = sealed.subspan(sizeof(Hash));
  if (!std::ranges::equal(hash_of(driver, data), sealed.first(sizeof(Hash)))) return {};
  return data;
}

}  // namespace reel::vk
