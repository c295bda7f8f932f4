#include <reel/ops/fft.hpp>

#include <complex>
#include <numbers>
#include <vector>

#include <reel/kernels/fft.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "fit.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::Fft;
using std::int64_t;

/// Bluestein's algorithm. With `jk = (j^2 + k^2 - (k - j)^2) / 2`, a transform of any length is a convolution
/// with the chirp `e^(i pi j^2 / n)`, which is done at a longer length that the kernel takes.
Tensor transform_by_chirp(const Fft& kernel, const Tensor& z) {
  const int64_t n = z.shape().back();
  int64_t padded = 2 * n - 1;
  while (!Fft::takes(padded)) ++padded;

  std::vector<std::complex<float>> values(static_cast<std::size_t>(padded));
  const double unit = (kernel.inverse ? -1 : 1) * std::numbers::pi / static_cast<double>(n);
  for (int64_t j = 0; j < n; ++j) {
    // Reducing j^2 in integers keeps the angle exact.
    const std::complex<float> value(std::polar(1.0, unit * static_cast<double>(j * j % (2 * n))));
    values[static_cast<std::size_t>(j)] = values[static_cast<std::size_t>((padded - j) % padded)] = value;
  }
  const Tensor chirp = tensor(values, {.device = z.device()});
  const Tensor twist = conj(detail::fit(chirp, 0, n));

  const int last = z.rank() - 1;
  const Tensor spectrum = run(Fft{}, detail::fit(z * twist, last, padded)) *
                          run(Fft{.scale = kernel.scale / static_cast<double>(padded)}, chirp);
  return detail::fit(run(Fft{.inverse = true}, spectrum), last, n) * twist;
}

/// The transform of `x`, fitted to `n` samples, along its last axis.
Tensor transform(const Tensor& x, int64_t n, bool inverse) {
  const Fft kernel{inverse, inverse ? 1 / static_cast<double>(n) : 1};
  Tensor z = cast(detail::fit(x, x.rank() - 1, n), DType::complex64);
  if (z.size() == 0) return z;
  return Fft::takes(n) ? run(kernel, z) : transform_by_chirp(kernel, z);
}

/// `x` with the axis to transform as its last.
Tensor rows_of(std::string_view op, const Tensor& x, const FftOptions& options) {
  promote_types(x.dtype(), DType::complex64, op);
  return moveaxis(x, resolve_axis(options.axis, x.shape(), op), -1);
}

int64_t length_of(std::string_view op, int64_t natural, const FftOptions& options) {
  constexpr int64_t longest = int64_t{1} << 29U;
  const int64_t n = options.length.value_or(natural);
  if (n < 1 || n > longest) fail(op, "the transform has length ", n, "; expected 1 to ", longest);
  return n;
}

Tensor complex_transform(std::string_view op, const Tensor& x, const FftOptions& options, bool inverse) {
  const Tensor rows = rows_of(op, x, options);
  return moveaxis(transform(rows, length_of(op, rows.shape().back(), options), inverse), -1, options.axis);
}

}  // namespace

TensorSpec Fft::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  detail::check_dtype(name, "x", x, {DType::complex64});
  if (x.rank() == 0 || !takes(x.shape().back()))
    fail(name, "x has shape ", x.shape(), "; the kernel expects a last size without a prime factor above 7");
  return {x.shape(), x.dtype()};
}

Tensor fft(const Tensor& x, const FftOptions& options) { return complex_transform("fft", x, options, false); }

Tensor ifft(const Tensor& x, const FftOptions& options) {
  return complex_transform("ifft", x, options, true);
}

Tensor rfft(const Tensor& x, const FftOptions& options) {
  constexpr std::string_view op = "rfft";
  const Tensor rows = rows_of(op, detail::to_real(op, x), options);
  const int64_t n = length_of(op, rows.shape().back(), options);
  return moveaxis(detail::fit(transform(rows, n, false), x.rank() - 1, n / 2 + 1), -1, options.axis);
}

Tensor irfft(const Tensor& x, const FftOptions& options) {
  constexpr std::string_view op = "irfft";
  const Tensor rows = rows_of(op, x, options);
  const int64_t n = length_of(op, 2 * (rows.shape().back() - 1), options);
  // A term and its missing conjugate add up to twice its real part. The first and the middle term have none.
  std::vector<float> weights(static_cast<std::size_t>(n / 2 + 1), 2);
  weights.front() = 1;
  if (n % 2 == 0) weights.back() = 1;
  const Tensor terms = detail::fit(rows, x.rank() - 1, n / 2 + 1) * tensor(weights, {.device = x.device()});
  return moveaxis(real(transform(terms, n, true)), -1, options.axis);
}

}  // namespace reel
