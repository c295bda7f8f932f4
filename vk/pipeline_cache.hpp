#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "api.hpp"

// Drivers trust the data of a pipeline cache, and some crash on data that is damaged or another version's. So
// it leaves Reel behind a hash of itself and of the driver's identity.
namespace reel::vk {

/// `data`, which the driver that has these properties gave, behind its hash.
std::vector<std::byte> seal(const VkPhysicalDeviceProperties& driver, std::span<const std::byte> data);

/// The data that `seal` was given with the same driver; otherwise nothing.
std::span<const std::byte> unseal(const VkPhysicalDeviceProperties& driver,
                                  std::span<const std::byte> sealed);

}  // namespace reel::vk
