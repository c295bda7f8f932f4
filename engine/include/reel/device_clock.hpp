#pragma once

#include <memory>

namespace reel {

/// Measures, on a device's own clock, the work that the device is given from the moment of its making.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  /// Waits for that work, and gives its seconds. It is called at most once.
  virtual double stop() = 0;
};

/// A second base for a `Backend` that works apart from the host. `Profiler` then leaves out the round trip.
class DeviceClock {
 public:
  /// Null if this device has no clock after all.
  virtual std::unique_ptr<Stopwatch> start_stopwatch() = 0;

 protected:
  ~DeviceClock() = default;
};

}  // namespace reel
