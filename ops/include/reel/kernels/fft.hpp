#pragma once

#include <complex>
#include <cstdint>
#include <numbers>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (complex x) -> `scale` times its discrete Fourier transform along the last axis. The two directions are
/// each other's adjoints.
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

  /// Whether passes alone can transform this length.
  static constexpr bool is_smooth(std::int64_t length) noexcept {
    while (length > 1 && radix(length) != 0) length /= radix(length);
    return length == 1;
  }

  // Other lengths n take Bluestein's algorithm. With `jk = (j^2 + k^2 - (k - j)^2) / 2`, the transform is a
  // convolution with a chirp, between two multiplications by the chirp's conjugate.

  /// The smooth length at which that convolution is done.
  static constexpr std::int64_t convolution_length(std::int64_t n) noexcept {
    std::int64_t length = 2 * n - 1;
    while (!is_smooth(length)) ++length;
    return length;
  }

  /// `e^(i pi j^2 / n)`. Reducing j^2 in integers keeps the angle exact.
  template <class T = float>
  static std::complex<T> chirp(std::int64_t j, std::int64_t n) {
    const double turns = static_cast<double>(j * j % (2 * n)) / static_cast<double>(n);
    return std::complex<T>(std::polar(1.0, std::numbers::pi * turns));
  }
};

}  // namespace reel::kernels
