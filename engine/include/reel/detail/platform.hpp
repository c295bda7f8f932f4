#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <reel/detail/portability.hpp>

// Everything that the core library asks of the operating system. engine/platform/ has a file for each kind.
namespace reel::detail::platform {

/// The alignment of `allocate`: a cache line, and the widest SIMD register.
inline constexpr std::size_t alignment = 64;

/// The bytes of memory and swap space together that this process may have, given its cgroup's limits.
REEL_API std::uint64_t memory_bytes() noexcept;

/// Uninitialized memory, or null when there is none, or a large block exceeds `memory_bytes()`.
REEL_API void* allocate(std::size_t bytes) noexcept;
/// Returns what `allocate(bytes)` gave.
REEL_API void release(void* memory, std::size_t bytes) noexcept;

/// For each core that a host can have, 1 if this process may run on it, else 0. All are 0 if that is not
/// known.
REEL_API std::vector<int> allowed_cores();

/// The cores that this process may use, given its affinity mask and its cgroup's quota.
REEL_API int usable_cores();

/// What an x86-64 processor has, and the system keeps the registers for. Other processors have none of it.
struct X86Features {
  bool avx2 = false;    ///< With FMA and F16C.
  bool avx512 = false;  ///< F, CD, DQ, BW and VL.
  bool avx512_bfloat16 = false;
  bool amx_bfloat16 = false;  ///< It also takes `request_amx`.
};
REEL_API X86Features x86_features() noexcept;

/// Asks the system to let this process use AMX's registers, and gives whether it may.
REEL_API bool request_amx() noexcept;

/// An environment variable in UTF-8, unless it is unset or empty.
REEL_API std::optional<std::string> environment(const char* name);

/// Lets another thread run on this core.
REEL_API void yield() noexcept;

/// Whether the system has ended all other threads, wherever they were, so that nothing may wait for them or
/// for a lock. Windows does that before it runs a DLL's destructors at exit.
REEL_API bool other_threads_were_ended() noexcept;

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

/// Whether this binary is being unloaded while other libraries go on as usual. It is for an exit handler that
/// was registered after start-up. On Windows it never holds: there a DLL's handlers run under the loader's
/// lock.
REEL_API bool unloading_freely() noexcept;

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
