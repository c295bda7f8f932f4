#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <reel/default_device.hpp>
#include <reel/device.hpp>

namespace reel {

/// How a CPU device runs its kernels.
struct CpuOptions {
  /// The most threads that one kernel uses, the caller's included. 0 takes `REEL_THREADS`, or else the cores
  /// that this process may use. Results do not depend on it.
  int threads = 0;
  /// One of `cpu_instruction_sets()`. Empty takes `REEL_CPU_ISA`, or else the widest.
  std::string instruction_set{};
  /// If not 0, the device takes this much memory when it opens, and never more: a tensor that does not fit
  /// throws `OutOfMemory`. With `threads = 1`, warm inference on it then makes no allocation, lock or system
  /// call.
  std::int64_t arena_bytes = 0;
  /// The most memory for keeping weights in the packed forms that products read, from their second use until
  /// they change. By default 2 GiB, but none in an arena. Results do not depend on it.
  std::optional<std::int64_t> weight_cache_bytes{};
};

/// A CPU device apart from `cpu()`, with its own threads and memory. Its workers start when they are first
/// needed and end with it.
REEL_API Device make_cpu_device(const CpuOptions& options = {});

/// The instruction sets that this build and this processor can run, narrowest first: "sse2", "avx2" and
/// "avx512", or "neon".
REEL_API std::vector<std::string> cpu_instruction_sets();

}  // namespace reel
