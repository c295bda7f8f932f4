#pragma once

#include <cstdint>

#include "isa.hpp"

namespace reel::cpu_backend {

/// Loops that read 16-bit floats. Line i of `b` is consecutive, and starts at `b + i * stride`.
template <class T>
struct HalfLoops {
  using Multiply = void (*)(const T* a, std::int64_t depth, const std::uint16_t* b, std::int64_t stride,
                            std::int64_t columns, T* c);
  struct Format {
    /// Into a dense `[lines, length]`.
    void (*widen)(const std::uint16_t* b, std::int64_t stride, std::int64_t lines, std::int64_t length,
                  T* to);
    /// `c[j]` is the dot product of a and line j.
    Multiply dot_lines;
    /// c is the sum over k of `a[k]` times line k.
    Multiply combine_lines;
  };

  Format float16;
  Format bfloat16;

  template <Isa>
  static const HalfLoops& get();
};

}  // namespace reel::cpu_backend
