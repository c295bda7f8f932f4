#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>

#include <reel/detail/portability.hpp>

namespace reel {

class Backend;

/// The memory that a device holds.
struct MemoryStats {
  /// In use now.
  std::int64_t live_bytes = 0;
  /// The most that was in use since the device opened, or since `reset_peak_memory`.
  std::int64_t peak_bytes = 0;
  /// Free, and kept for reuse.
  std::int64_t cached_bytes = 0;
  /// The packed forms of weights on a CPU. Only in an arena do they also count as in use.
  std::int64_t weight_cache_bytes = 0;
};

/// What a device has done since it opened. Subtract two readings to measure a step.
struct DeviceStats {
  /// Kernels that the device lacks, and that ran on the CPU.
  std::int64_t fallbacks = 0;
  /// Calls to the system's or the driver's allocator.
  std::int64_t allocations = 0;
  /// Shader launches.
  std::int64_t dispatches = 0;
  /// Submissions to the GPU's queue.
  std::int64_t submits = 0;
  /// Times that the host waited for the GPU.
  std::int64_t waits = 0;
};

/// Where tensors live and kernels run. A cheap, thread-safe handle; its copies and its tensors keep it open.
class REEL_API Device {
 public:
  /// No device. As an option it stands for the default one.
  Device() = default;
  /// The device that `backend` implements.
  explicit Device(std::shared_ptr<Backend> backend) noexcept : backend_(std::move(backend)) {}

  /// Whether this refers to a device.
  bool defined() const noexcept { return backend_ != nullptr; }
  /// A short name, such as "cpu" or "vulkan:0".
  const std::string& name() const;
  /// The hardware, in words.
  const std::string& description() const;

  /// Waits for all work given to the device, and throws any error that it raised.
  void synchronize() const;

  /// In strict mode a kernel that the device lacks throws `DeviceError` instead of running on the CPU.
  void set_strict(bool strict) const;

  /// The device's counters.
  DeviceStats stats() const;
  /// The device's live, peak and cached bytes.
  MemoryStats memory() const;
  /// Starts the peak again from what is live now.
  void reset_peak_memory() const;
  /// Gives cached memory back to the system.
  void trim_memory() const;

  /// The implementation, for adding kernels to it.
  Backend& backend() const;

  /// Whether both are handles to the same device.
  friend bool operator==(const Device&, const Device&) noexcept = default;

 private:
  std::shared_ptr<Backend> backend_;
};

/// Prints the device's name.
REEL_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace reel
