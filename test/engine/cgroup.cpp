#include <filesystem>
#include <string>

#include <reel/detail/cgroup.hpp>

#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

struct FakeSystem {
  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root / path).parent_path());
    root.write(path, text);
  }
  detail::Cgroup cgroup() const { return detail::Cgroup((root / "").string()); }

  TemporaryFolder root;
};

TEST_CASE("the limits are the tightest of a process's cgroup and its ancestors", "[engine]") {
  const FakeSystem system;
  CHECK(system.cgroup().cores(64) == 64);
  CHECK(system.cgroup().memory_bytes(1000, 50) == 1050);

  SECTION("version 2") {
    system.write("proc/self/cgroup", "0::/slice/job:1/step\n");
    system.write("sys/fs/cgroup/slice/job:1/step/cpu.max", "max 100000\n");
    system.write("sys/fs/cgroup/slice/job:1/step/memory.max", "max\n");
    system.write("sys/fs/cgroup/slice/job:1/cpu.max", "250000 100000\n");
    system.write("sys/fs/cgroup/slice/job:1/memory.swap.max", "20\n");
    system.write("sys/fs/cgroup/slice/cpu.max", "800000 100000\n");
    system.write("sys/fs/cgroup/slice/memory.max", "300\n");
    system.write("sys/fs/cgroup/other/cpu.max", "100000 100000\n");
  }
  SECTION("version 1, in a container that sees its own group as the top") {
    system.write("proc/self/cgroup",
                 "5:cpuset:/tight\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n0::/\n");
    system.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
    system.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    system.write("sys/fs/cgroup/cpu/tight/cpu.cfs_quota_us", "100000\n");
    system.write("sys/fs/cgroup/cpu/tight/cpu.cfs_period_us", "100000\n");
    system.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "300\n");
    system.write("sys/fs/cgroup/memory/memory.memsw.limit_in_bytes", "320\n");
  }
  CHECK(system.cgroup().cores(64) == 3);
  CHECK(system.cgroup().cores(2) == 2);
  CHECK(system.cgroup().memory_bytes(1000, 50) == 320);
  CHECK(system.cgroup().memory_bytes(100, 0) == 100);
}

}  // namespace
}  // namespace reel::test
