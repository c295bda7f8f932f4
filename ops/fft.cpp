#include <reel/ops/fft.hpp>

#include <reel/kernels/fft.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "fit.hpp"

namespace reel {
namespace {

using detail::fail;
using kernels::Fft;
using std::int64_t;

/// The transform of `x`, fitted to `n` samples, along its last axis.
Tensor transform(const Tensor& x, int64_t n, bool inverse) {
  const Fft kernel{inverse, inverse ? 1 / static_cast<double>(n) : 1};
  return run(kernel, cast(detail::fit(x, x.rank() - 1, n), DType::complex64));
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
  detail::check_min_rank(name, "x", x, 1);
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
  const Tensor twos = full({(n - 1) / 2}, 2, {DType::float32, x.device()});
  const Tensor terms = detail::fit(rows, x.rank() - 1, n / 2 + 1) * pad(twos, {{1, 1 - n % 2}}, {.value = 1});
  return moveaxis(real(transform(terms, n, true)), -1, options.axis);
}

}  // namespace reel
