#include "host.hpp"

#include <algorithm>

namespace reel::mpi {

int share_of_cores(std::span<const int> mine, std::span<const int> users, int usable, int ranks) {
  double share = 1e-6;  // So that three thirds make a core.
  int count = 0;
  for (std::size_t core = 0; core < mine.size(); ++core) {
    if (mine[core] == 0) continue;
    share += 1.0 / users[core];
    ++count;
  }
  const int threads = count == 0 ? usable / ranks : static_cast<int>(share);
  return std::max(usable < count ? std::min(threads, usable / ranks) : threads, 1);
}

std::optional<int> gpu_for(int local_rank, std::span<const VulkanDeviceInfo> devices) {
  const bool any_discrete = std::ranges::any_of(devices, &VulkanDeviceInfo::is_discrete);
  std::vector<int> gpus;
  for (const VulkanDeviceInfo& device : devices) {
    if (any_discrete ? device.is_discrete : device.is_gpu) gpus.push_back(device.index);
  }
  if (gpus.empty()) return std::nullopt;
  return gpus[static_cast<std::size_t>(local_rank) % gpus.size()];
}

}  // namespace reel::mpi
