#pragma once

#include <cstdint>
#include <optional>

#include <reel/tensor.hpp>

/// Discrete Fourier transforms along one axis, in O(n log n) for every length n; those whose prime factors
/// are at most 7 are the fastest. They compute in float32, and are scaled as NumPy's are.
namespace reel {

/// Which axis is transformed, and as how many samples.
struct FftOptions {
  /// The number n of samples. The input is cut, or padded with zeros at the end, to fit. By default it is
  /// taken as it is.
  std::optional<std::int64_t> length{};
  /// The axis that the samples run along.
  int axis = -1;
};

/// `y[k] = sum over j of x[j] e^(-2 pi i j k / n)`, as complex64. `x` may be real.
REEL_API Tensor fft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `fft`: `y[j] = sum over k of x[k] e^(2 pi i j k / n) / n`.
REEL_API Tensor ifft(const Tensor& x, const FftOptions& options = {});

/// The first `n / 2 + 1` terms of the `fft` of the real `x`. The others are their conjugates.
REEL_API Tensor rfft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `rfft`, as float32. From m terms it makes `2 (m - 1)` samples, unless a length is given.
REEL_API Tensor irfft(const Tensor& x, const FftOptions& options = {});

}  // namespace reel
