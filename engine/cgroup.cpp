#include <reel/detail/cgroup.hpp>

#include <algorithm>
#include <fstream>
#include <utility>

#include <reel/detail/sizes.hpp>

namespace reel::detail {
namespace {

/// `bound`, or the number in the file if that is less. An unlimited group has "max" there.
std::uint64_t limited(std::uint64_t bound, const std::string& path) {
  std::uint64_t limit = 0;
  return std::ifstream(path) >> limit ? std::min(bound, limit) : bound;
}

}  // namespace

Cgroup::Cgroup(std::string root) : root_(std::move(root)) {}

std::vector<std::string> Cgroup::folders(std::string_view controller) const {
  std::vector<std::string> found;
  std::ifstream memberships(root_ + "/proc/self/cgroup");
  // Each line is "number:controllers:path". That of version 2 names no controller.
  for (std::string number, controllers, path; std::getline(memberships, number, ':') &&
                                              std::getline(memberships, controllers, ':') &&
                                              std::getline(memberships, path);) {
    std::string mount = root_ + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (("," + controllers + ",").find("," + std::string(controller) + ",") == std::string::npos) continue;
      mount.append("/").append(controller);
    }
    // A container may have its own group mounted as the top, so that the folders below that are not there.
    if (!path.ends_with('/')) path += '/';
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
      found.push_back(mount + path.substr(0, slash + 1));
  }
  return found;
}

int Cgroup::cores(int available) const {
  std::int64_t cores = available;
  for (const std::string& folder : folders("cpu")) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    std::ifstream(folder + "cpu.max") >> quota >> period;
    std::ifstream(folder + "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(cores);
}

std::uint64_t Cgroup::memory_bytes(std::uint64_t memory, std::uint64_t swap) const {
  std::uint64_t both = memory + swap;
  for (const std::string& folder : folders("memory")) {
    memory = limited(limited(memory, folder + "memory.max"), folder + "memory.limit_in_bytes");
    swap = limited(swap, folder + "memory.swap.max");
    both = limited(both, folder + "memory.memsw.limit_in_bytes");
  }
  return std::min(both, memory + swap);
}

}  // namespace reel::detail
