// Linux, Android and macOS.

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#endif

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <thread>
#include <utility>

#include <reel/detail/cgroup.hpp>
#include <reel/detail/platform.hpp>
#include <reel/detail/thread.hpp>

#include "system.hpp"

namespace reel::detail::platform {
namespace {

constinit std::atomic<bool> unloading_began{false};

// An ELF loader calls a binary's plain destructor functions first, then its remaining exit handlers and
// static destructors, and then the functions that have a priority, of which 101 is the last. At exit, the
// handlers come before all that. macOS has no such order, but never unloads a binary that has thread-local
// variables, as Reel does.
#if defined(__ELF__)
[[gnu::destructor]] void begin_unloading() { unloading_began = true; }
[[gnu::destructor(101)]] void end_unloading() { run_finalizers(); }
#endif

}  // namespace

std::uint64_t memory_bytes() noexcept {
#if defined(__linux__)
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return UINT64_MAX;
  const std::uint64_t unit = machine.mem_unit;
  try {
    return Cgroup().memory_bytes(machine.totalram * unit, machine.totalswap * unit);
  } catch (const std::bad_alloc&) {
    return 0;
  }
#else
  // macOS makes swap space as it goes, so take that to be as large as the memory.
  return 2 * static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
#endif
}

void* map_pages(std::size_t bytes) noexcept {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
#if defined(MADV_HUGEPAGE)
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint: fewer TLB misses where the system allows it.
#endif
  return memory;
}

void unmap_pages(void* memory, std::size_t bytes) noexcept { munmap(memory, bytes); }

std::vector<int> allowed_cores() {
#if defined(__linux__)
  std::vector<int> allowed(CPU_SETSIZE);
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) return allowed;
  for (std::size_t core = 0; core < allowed.size(); ++core) allowed[core] = CPU_ISSET(core, &mask) ? 1 : 0;
  return allowed;
#else
  return {};
#endif
}

int cores_within_quota(int available) { return Cgroup().cores(available); }

bool request_amx() noexcept {
#if defined(__linux__) && defined(__x86_64__)
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM, from Linux 5.16 on.
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

struct Thread::State {
  std::thread thread;
};

Thread::Thread(std::function<void()> body) : state_(std::make_unique<State>()) {
  state_->thread = std::thread(std::move(body));
}

Thread::~Thread() { state_->thread.join(); }

bool other_threads_were_ended() noexcept { return false; }

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

bool unloading_freely() noexcept { return unloading_began; }

SharedLibrary::SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* reason = dlerror();
  error_ = reason != nullptr ? reason : "unknown error";
}

SharedLibrary::~SharedLibrary() {
  if (handle_ != nullptr) dlclose(handle_);
}

void* SharedLibrary::symbol(const char* name) const noexcept {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace reel::detail::platform
