#pragma once

#include <cstdint>

#include <reel/detail/portability.hpp>

namespace reel::detail {

/// Sets this thread's floating-point mode for a scope, whatever the host has chosen, and puts the host's
/// back. Rounding is to nearest and no exception traps.
class FloatMode {
 public:
  enum class Denormals : std::uint8_t {
    flush,  ///< As on GPUs. Some processors take a hundred times as long over a denormal.
    keep,   ///< For conversions, which must lose nothing.
  };

  explicit FloatMode(Denormals denormals) noexcept : previous_(FloatControl::read()) {
    FloatControl::write(FloatControl::usual(previous_, denormals == Denormals::flush));
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { FloatControl::write(previous_); }

 private:
  FloatControl::Bits previous_;
};

}  // namespace reel::detail
