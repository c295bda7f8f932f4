#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace reel::detail {

/// Sets this thread's floating-point mode for a scope, whatever the host has chosen, and puts the host's
/// back. Rounding is to nearest and no exception traps.
class FloatMode {
 public:
  enum class Denormals : std::uint8_t {
    flush,  ///< As on GPUs. Some processors take a hundred times as long over a denormal.
    keep,   ///< For conversions, which must lose nothing.
  };

  explicit FloatMode(Denormals denormals) noexcept : previous_(read()) { write(control(denormals)); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { write(previous_); }

 private:
#if defined(__x86_64__)
  using Register = unsigned;
  static Register read() noexcept { return _mm_getcsr(); }
  static void write(Register value) noexcept { _mm_setcsr(value); }
  // The sticky flags stay as they are: changing them is much slower than changing the mode.
  Register control(Denormals denormals) const noexcept {
    return (previous_ & 0x3fU) | (denormals == Denormals::flush ? 0x9fc0U : 0x1f80U);
  }
#elif defined(__aarch64__)
  using Register = std::uint64_t;
  static Register read() noexcept {
    Register value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(Register value) noexcept { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
  static Register control(Denormals denormals) noexcept {
    return denormals == Denormals::flush ? Register{1} << 24U : 0;
  }
#else
#error "Reel supports x86-64 and AArch64"
#endif

  Register previous_;
};

}  // namespace reel::detail
