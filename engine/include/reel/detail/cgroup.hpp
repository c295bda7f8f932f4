#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <reel/detail/portability.hpp>

namespace reel::detail {

/// The limits that Linux's control groups, version 1 or 2, set for this process: the tightest of its own
/// group and of that group's ancestors. Where there are no such files, nothing is limited.
class REEL_API Cgroup {
 public:
  /// `root` is where `/proc` and `/sys` are.
  explicit Cgroup(std::string root = "");

  /// Of `available` cores, those that the CPU quota pays for, rounded up.
  int cores(int available) const;
  /// Of the machine's memory and swap space, the bytes that may be used together.
  std::uint64_t memory_bytes(std::uint64_t memory, std::uint64_t swap) const;

 private:
  /// The folders of the process's group and its ancestors, each with a slash at its end.
  std::vector<std::string> folders(std::string_view controller) const;

  std::string root_;
};

}  // namespace reel::detail
