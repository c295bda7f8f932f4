#pragma once

#include <optional>
#include <span>
#include <vector>

#include <reel/vulkan_device.hpp>

// How the ranks on one host share it.
namespace reel::mpi {

/// The threads for a rank that may run on the cores `mine`, each of which has so many `users`. `usable` is
/// less than their number where a quota applies, which all `ranks` on the host are taken to share.
int share_of_cores(std::span<const int> mine, std::span<const int> users, int usable, int ranks);

/// The index of the GPU for the host's rank `local_rank`: the discrete ones in turn, or else the others.
std::optional<int> gpu_for(int local_rank, std::span<const VulkanDeviceInfo> devices);

}  // namespace reel::mpi
