#pragma once

#include <cstdint>
#include <optional>

#include <reel/ops/create.hpp>

/// Discrete Fourier transforms along one axis, in O(n log n) for every length n; those whose prime factors
/// are at most 7 are the fastest. They compute in float32, but for complex128, and for float64 in a
/// `FloatScope` of it. They are scaled as NumPy's are.
namespace reel {

/// Which axis is transformed, and as how many samples.
struct FftOptions {
  /// The number n of samples. The input is cut, or padded with zeros at the end, to fit. By default it is
  /// taken as it is.
  std::optional<std::int64_t> length{};
  /// The axis that the samples run along.
  int axis = -1;
};

/// `y[k] = sum over j of x[j] e^(-2 pi i j k / n)`. `x` may be real.
REEL_API Tensor fft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `fft`: `y[j] = sum over k of x[k] e^(2 pi i j k / n) / n`.
REEL_API Tensor ifft(const Tensor& x, const FftOptions& options = {});

/// The first `n / 2 + 1` terms of the `fft` of the real `x`. The others are their conjugates.
REEL_API Tensor rfft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `rfft`. From m terms it makes `2 (m - 1)` samples, unless a length is given.
REEL_API Tensor irfft(const Tensor& x, const FftOptions& options = {});

/// The real `fft` of a signal whose second half mirrors the conjugates of `x`. Lengths are as for `irfft`.
REEL_API Tensor hfft(const Tensor& x, const FftOptions& options = {});
/// The inverse of `hfft`.
REEL_API Tensor ihfft(const Tensor& x, const FftOptions& options = {});

/// Which axes are transformed, and as how many samples.
struct FftnOptions {
  /// `{-2, -1}` gives transforms of matrices.
  Axes axes = Axes::all();
  /// None, or one for each axis, as in `FftOptions`.
  Dims lengths{};
};

/// `fft` along each of the axes.
REEL_API Tensor fftn(const Tensor& x, const FftnOptions& options = {});
/// The inverse of `fftn`.
REEL_API Tensor ifftn(const Tensor& x, const FftnOptions& options = {});
/// `rfft` along the last of the axes, and `fft` along the others.
REEL_API Tensor rfftn(const Tensor& x, const FftnOptions& options = {});
/// The inverse of `rfftn`.
REEL_API Tensor irfftn(const Tensor& x, const FftnOptions& options = {});

/// A spectrum with its frequency 0 moved to the middle of `axes`.
REEL_API Tensor fftshift(const Tensor& x, const Axes& axes = Axes::all());
/// The inverse of `fftshift`.
REEL_API Tensor ifftshift(const Tensor& x, const Axes& axes = Axes::all());

/// The frequency of each term of the `fft` of `n` samples that lie `spacing` apart.
REEL_API Tensor fftfreq(std::int64_t n, double spacing = 1, const TensorOptions& options = {});
/// The same for `rfft`.
REEL_API Tensor rfftfreq(std::int64_t n, double spacing = 1, const TensorOptions& options = {});

}  // namespace reel
