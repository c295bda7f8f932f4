#pragma once

// All that Reel's headers ask of a compiler beyond standard C++, each with a branch that needs nothing.

#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

// Reel is compiled with hidden visibility, and the first three macros mark the exceptions.
//
// REEL_API is on what the shared libraries export. It is empty in a user's code, so that a plug-in's own
// visibility setting also holds for what it instantiates from these headers. On Windows that also lets one
// header serve the static libraries and the DLLs, which export no variables.
//
// REEL_THROWN is on a type that is thrown in one binary and caught in another, which libc++ matches by
// address.
//
// REEL_PER_BINARY is on an inline variable, to give each binary its own. GCC would otherwise share one among
// all the copies of Reel in a process, and pin the plug-in that defines it in memory.

#if defined(REEL_EXPORTING) && defined(_WIN32)
#define REEL_API __declspec(dllexport)
#elif defined(REEL_EXPORTING) && defined(__GNUC__)
#define REEL_API __attribute__((visibility("default")))
#else
#define REEL_API
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define REEL_THROWN __attribute__((visibility("default")))
#define REEL_PER_BINARY __attribute__((visibility("hidden")))
#else
#define REEL_THROWN
#define REEL_PER_BINARY
#endif

/// On a function that only fails, to keep it out of its callers.
#if defined(__GNUC__) || defined(__clang__)
#define REEL_COLD [[gnu::cold, gnu::noinline]]
#else
#define REEL_COLD
#endif

namespace reel::detail {

/// Multiplies `product` by `factor`, both 0 or more, and gives whether that would have overflowed.
inline bool product_overflows(std::int64_t& product, std::int64_t factor) noexcept {
#if defined(__GNUC__) || defined(__clang__)
  return __builtin_mul_overflow(product, factor, &product);
#else
  if (factor != 0 && product > INT64_MAX / factor) return true;
  product *= factor;
  return false;
#endif
}

/// Tells the processor that this thread is spinning.
inline void relax() noexcept {
#if (defined(__GNUC__) || defined(__clang__)) && defined(__SSE2__)
  __builtin_ia32_pause();
#elif (defined(__GNUC__) || defined(__clang__)) && defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// The thread's register that controls floating-point arithmetic. On a processor that is not known here,
/// arithmetic stays as the host has set it.
struct FloatControl {
#if (defined(__GNUC__) || defined(__clang__)) && defined(__aarch64__)
  using Bits = std::uint64_t;
  static Bits read() noexcept {
    Bits value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(Bits value) noexcept { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
  static Bits usual(Bits /*present*/, bool flush) noexcept { return flush ? Bits{1} << 24U : 0; }
#else
  using Bits = unsigned;
#if (defined(__GNUC__) || defined(__clang__)) && defined(__SSE2__)
  static Bits read() noexcept { return __builtin_ia32_stmxcsr(); }
  static void write(Bits value) noexcept { __builtin_ia32_ldmxcsr(value); }
#elif defined(_M_X64) && !defined(_M_ARM64EC)
  static Bits read() noexcept { return _mm_getcsr(); }
  static void write(Bits value) noexcept { _mm_setcsr(value); }
#else
  static Bits read() noexcept { return 0; }
  static void write(Bits /*value*/) noexcept {}
#endif
  // The sticky flags stay as they are: changing them is much slower than changing the mode.
  static Bits usual(Bits present, bool flush) noexcept {
    return (present & 0x3fU) | (flush ? 0x9fc0U : 0x1f80U);
  }
#endif
};

}  // namespace reel::detail
