#pragma once

#include <stdexcept>

#include <reel/detail/portability.hpp>

namespace reel {

/// The base of everything that Reel throws. The library stays usable after any of these.
class REEL_THROWN Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, axis, dtype, index, device or option that an op cannot take.
class REEL_THROWN InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A gradient that cannot be given: the source is unwatched or unconnected, or a kernel has no grad config.
class REEL_THROWN GradientError : public Error {
 public:
  using Error::Error;
};

/// Host or device memory ran out, also after the caches were emptied.
class REEL_THROWN OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A device cannot be opened, lacks a kernel, or its driver failed.
class REEL_THROWN DeviceError : public Error {
 public:
  using Error::Error;
};

/// The driver lost the device. It stays lost, and so do its tensors.
class REEL_THROWN DeviceLost : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace reel
