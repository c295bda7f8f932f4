// Forks again and again, while workers, a prefetcher and another thread are busy. Each child computes on the
// CPU, drops its devices and returns from main. With the argument "vulkan", an inherited GPU must throw.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>

#include <reel/reel.hpp>

#include "support/expect.hpp"
#include "support/skipping.hpp"

namespace reel::test {
namespace {

bool multiplies(const Device& device) {
  const Tensor x = ones({200, 200}, {.device = device});
  return sum(matmul(x, x)).item<float>() == 200.F * 200 * 200;
}

bool refuses_vulkan(const Tensor& inherited) {
  const std::string problem = refusal_problem<DeviceLost>("forked", [&] { return inherited + 1; }) +
                              refusal_problem<DeviceLost>("forked", [&] { return inherited.to(cpu()); }) +
                              refusal_problem<DeviceLost>("forked", [] { return make_vulkan_device(); });
  std::fputs(problem.c_str(), stderr);
  return problem.empty() && best_device() == cpu();
}

/// Gives the exit status, in the parent and in each child.
int fork_often(bool with_vulkan) {
  constexpr int children = 40;
  constexpr unsigned seconds_for_a_child = 120;
  const Device own = make_cpu_device({.threads = 3});
  const Tensor on_gpu = with_vulkan ? ones({1000}, {.device = open_device("vulkan")}) * 2 : Tensor();
  nn::Batches batches(nn::Dataset(arange(0., 1000.), arange(0., 1000.)), {.size = 1, .prefetch = 2});
  auto batch = batches.begin();

  // These are never destroyed in a child, which lacks the thread.
  static std::atomic<bool> done = false;
  static auto* const busy = new std::thread([] {
    for (int i = 0; !done; ++i) i % 100 == 0 ? (void)multiplies(cpu()) : (void)(ones({4}) + 1);
  });
  bool fine = true;
  for (int i = 0; i < children && fine; ++i, ++batch) {
    fine = multiplies(own);
    // Now and then the workers are asleep.
    if (i % 2 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (fork() == 0) {
      alarm(seconds_for_a_child);
      for (int next = i; next < i + 5; ++next, ++batch) fine = fine && (*batch).x.item<int>() == next;
      const bool idle = i % 4 == 0;
      fine = fine && (idle || (multiplies(own) && multiplies(cpu()) && multiplies(make_cpu_device())));
      return fine && (!with_vulkan || refuses_vulkan(on_gpu)) ? 0 : 1;
    }
    int status = 1;
    wait(&status);
    if (status != 0) std::fprintf(stderr, "child %d ended with status %d\n", i, status);
    fine = fine && status == 0;
  }
  done = true;
  busy->join();
  return fine && (!with_vulkan || sum(on_gpu).item<float>() == 2000) ? 0 : 1;
}

}  // namespace
}  // namespace reel::test

int main(int argc, char** argv) try {
  const bool with_vulkan = argc > 1 && std::string_view(argv[1]) == "vulkan";
  if (with_vulkan && reel::test::skips_vulkan()) return reel::test::skipped_status;
  const pid_t parent = getpid();
  const int status = reel::test::fork_often(with_vulkan);
  // Mesa's own exit handler joins threads that a child does not have.
  if (with_vulkan && getpid() != parent) _exit(status);
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
