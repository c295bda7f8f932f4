#pragma once

#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (complex64 x) -> `scale` times its discrete Fourier transform along the last axis, whose length has no
/// prime factor above 7. The two directions are each other's adjoints.
struct REEL_API Fft {
  static constexpr std::string_view name = "fft";
  /// Whether the exponent is positive.
  bool inverse = false;
  double scale = 1;
  TensorSpec infer(Inputs inputs) const;

  /// The factor that a pass splits off a transform of `length` points; 0 if there is none.
  static constexpr int radix(std::int64_t length) noexcept {
    for (const int factor : {4, 2, 3, 5, 7}) {
      if (length % factor == 0) return factor;
    }
    return 0;
  }

  /// Whether the kernel takes this length.
  static constexpr bool takes(std::int64_t length) noexcept {
    while (length > 1 && radix(length) != 0) length /= radix(length);
    return length == 1;
  }
};

}  // namespace reel::kernels
