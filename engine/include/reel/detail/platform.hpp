#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <reel/detail/visibility.hpp>

// Everything that the core library asks of the operating system. A port replaces platform.cpp.
namespace reel::detail::platform {

/// The alignment of `allocate`: a cache line, and the widest SIMD register.
inline constexpr std::size_t alignment = 64;

/// The bytes of memory and swap space together that this process may have, given its cgroup's limits.
REEL_API std::size_t memory_bytes() noexcept;

/// Uninitialized memory, or null when there is none, or a large block exceeds `memory_bytes()`.
REEL_API void* allocate(std::size_t bytes) noexcept;
/// Returns what `allocate(bytes)` gave.
REEL_API void release(void* memory, std::size_t bytes) noexcept;

/// For each core that a host can have, 1 if this process may run on it, else 0. All are 0 if that is not
/// known.
REEL_API std::vector<int> allowed_cores();

/// The cores that this process may use, given its affinity mask and its cgroup's quota.
REEL_API int usable_cores();

/// Which instructions for bfloat16 an x86 processor has.
struct Bfloat16Support {
  bool avx512 = false;
  bool amx = false;
};
REEL_API Bfloat16Support bfloat16_support() noexcept;

/// Asks the system to let this process use AMX's registers, and gives whether it may.
REEL_API bool request_amx() noexcept;

/// An environment variable, unless it is unset or empty.
REEL_API std::optional<std::string> environment(const char* name);

/// Tells the processor that this thread is spinning.
inline void relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Lets another thread run on this core.
REEL_API void yield() noexcept;

/// Has `fork` call these, for as long as this binary is loaded. Use `ForkGuard`.
void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

/// Work for the very end of the binary that holds Reel. It needs no destructor.
struct Finalizer {
  void (*finalize)(Finalizer& self) = nullptr;
  Finalizer* next = nullptr;
};

/// Runs `finalizer` once, when this binary is unloaded or the process ends: after its static destructors, and
/// those of the binaries that depend on it.
REEL_API void run_last(Finalizer& finalizer) noexcept;

/// Whether the loader has begun to take this binary down. For an exit handler that was registered after
/// start-up, it is true if it runs for an unloading, and false if the process is exiting.
REEL_API bool finalizing() noexcept;

/// A shared library opened at run time.
class REEL_API SharedLibrary {
 public:
  explicit SharedLibrary(const char* name);
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary();

  /// Why the library did not open; empty if it did.
  const std::string& error() const noexcept { return error_; }
  /// The address of an exported name, or null.
  void* symbol(const char* name) const noexcept;

 private:
  void* handle_;
  std::string error_;
};

}  // namespace reel::detail::platform
