#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <reel/detail/portability.hpp>

namespace reel {

/// What one kernel cost in all.
struct KernelProfile {
  /// The kernel's.
  std::string name{};
  /// How often it ran.
  std::int64_t calls = 0;
  /// Of all those calls.
  double seconds = 0;
  /// Of its inputs and outputs.
  std::int64_t bytes = 0;
};

/// Times, while it lives, every kernel that this thread runs: on a GPU by its own timestamps, if it has them.
/// It waits for the device around each, so the whole runs slower than without it.
class REEL_API Profiler {
 public:
  /// Starts profiling.
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// The kernels so far, the slowest first.
  std::vector<KernelProfile> kernels() const;

  /// Writes every call in the JSON format that Perfetto and chrome://tracing show as a timeline.
  void write_chrome_trace(std::ostream& out) const;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

/// Prints `kernels()` as a table.
REEL_API std::ostream& operator<<(std::ostream& out, const Profiler& profiler);

}  // namespace reel
