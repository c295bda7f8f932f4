#include <reel/detail/platform.hpp>

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#endif

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <thread>

#include <reel/detail/cgroup.hpp>

namespace reel::detail::platform {
namespace {

/// From this size on, memory is mapped directly, so that giving it back really shrinks the process.
constexpr std::size_t mapped_bytes = std::size_t{256} << 10U;

/// Reading the cgroup's limits takes a few system calls, which only a block of this size makes up for.
constexpr std::size_t checked_bytes = std::size_t{16} << 20U;

constinit std::atomic<Finalizer*> finalizers{nullptr};
constinit std::atomic<bool> finalizing_began{false};

// The loader calls a binary's plain destructor functions first, then its remaining exit handlers and static
// destructors, and then the functions that have a priority, of which 101 is the last.
[[gnu::destructor]] void begin_finalizing() { finalizing_began = true; }

[[gnu::destructor(101)]] void run_finalizers() {
  while (Finalizer* finalizer = finalizers.exchange(nullptr)) {
    while (Finalizer* current = finalizer) {
      finalizer = current->next;
      current->finalize(*current);
    }
  }
}

}  // namespace

std::size_t memory_bytes() noexcept {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return SIZE_MAX;
  try {
    return Cgroup().memory_bytes(machine.totalram * machine.mem_unit, machine.totalswap * machine.mem_unit);
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

void* allocate(std::size_t bytes) noexcept {
  if (bytes < mapped_bytes) return ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  // A system that overcommits would agree to any size, and kill the process once it is written.
  if (bytes >= checked_bytes && bytes > memory_bytes()) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint: fewer TLB misses where the system allows it.
#endif
  return memory;
}

void release(void* memory, std::size_t bytes) noexcept {
  if (bytes < mapped_bytes) {
    ::operator delete(memory, std::align_val_t{alignment});
  } else {
    munmap(memory, bytes);
  }
}

std::vector<int> allowed_cores() {
#ifdef __linux__
  std::vector<int> allowed(CPU_SETSIZE);
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) return allowed;
  for (std::size_t core = 0; core < allowed.size(); ++core) allowed[core] = CPU_ISSET(core, &mask) ? 1 : 0;
  return allowed;
#else
  return {};
#endif
}

int usable_cores() {
  int cores = static_cast<int>(std::ranges::count(allowed_cores(), 1));
  if (cores == 0) cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::max(Cgroup().cores(cores), 1);
}

Bfloat16Support bfloat16_support() noexcept {
  Bfloat16Support support;
#if defined(__x86_64__)
  constexpr unsigned extended_features = 7;
  constexpr unsigned amx_bf16_and_tile = 1U << 22U | 1U << 24U;
  constexpr unsigned avx512_bf16 = 1U << 5U;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (__get_cpuid_count(extended_features, 0, &eax, &ebx, &ecx, &edx) == 0 || eax == 0) return support;
  support.amx = (edx & amx_bf16_and_tile) == amx_bf16_and_tile;
  __get_cpuid_count(extended_features, 1, &eax, &ebx, &ecx, &edx);
  support.avx512 = (eax & avx512_bf16) != 0;
#endif
  return support;
}

bool request_amx() noexcept {
#if defined(__x86_64__)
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

void yield() noexcept { std::this_thread::yield(); }

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

void run_last(Finalizer& finalizer) noexcept {
  finalizer.next = finalizers.load();
  while (!finalizers.compare_exchange_weak(finalizer.next, &finalizer)) relax();
}

bool finalizing() noexcept { return finalizing_began; }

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
