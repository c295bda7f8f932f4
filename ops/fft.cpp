#include <reel/ops/fft.hpp>

#include <array>
#include <span>

#include <reel/default_float.hpp>
#include <reel/kernels/fft.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/rearrange.hpp>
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
  return run(kernel, cast(detail::fit(x, x.rank() - 1, n), promote_types(x.dtype(), DType::complex64)));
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

/// The options of each transform in turn.
struct AxisList {
  std::array<FftOptions, max_rank> options{};
  std::size_t count = 0;

  std::span<const FftOptions> all() const { return {options.data(), count}; }
  std::span<const FftOptions> but_last() const { return all().first(count - 1); }
};

AxisList per_axis(std::string_view op, const Tensor& x, const FftnOptions& options) {
  const Dims axes = options.axes.resolve(x.shape(), op);
  if (axes.empty()) fail(op, "there is no axis to transform");
  if (!options.lengths.empty() && options.lengths.size() != axes.size())
    fail(op, "there are lengths ", options.lengths, " for ", axes.size(), " axes");
  AxisList list;
  for (int i = 0; i < axes.size(); ++i) {
    list.options.at(list.count++) = {
        options.lengths.empty() ? std::nullopt : std::optional(options.lengths[i]),
        static_cast<int>(axes[i])};
  }
  return list;
}

Tensor transform_each(std::string_view op, Tensor x, std::span<const FftOptions> axes, bool inverse) {
  for (const FftOptions& axis : axes) x = complex_transform(op, x, axis, inverse);
  return x;
}

Tensor shifted_by_half(std::string_view op, const Tensor& x, const Axes& axes, int direction) {
  Dims shifts = axes.resolve(x.shape(), op);
  for (int64_t& shift : shifts) shift = x.shape(static_cast<int>(shift)) / 2 * direction;
  return roll(x, shifts, axes);
}

/// The first `count` of the frequencies 0, 1, ..., n - 1, of which those from `negative` on are less n.
Tensor frequencies(std::string_view op, int64_t n, int64_t count, int64_t negative, double spacing,
                   const TensorOptions& options) {
  if (n < 1 || n > INT32_MAX) fail(op, "the transform has length ", n, "; expected 1 to ", INT32_MAX);
  const DType dtype = options.dtype.value_or(default_float());
  if (!dtypes::floats.contains(dtype)) fail(op, "the dtype is ", dtype, "; expected ", dtypes::floats);
  const Tensor k = arange(count, {DType::int32, options.device});
  return cast(where(k < negative, k, k - n), dtype) / (static_cast<double>(n) * spacing);
}

}  // namespace

TensorSpec Fft::infer(Inputs inputs) const {
  const Tensor& x = inputs[0];
  detail::check_dtype(name, "x", x, dtypes::complexes);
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

Tensor hfft(const Tensor& x, const FftOptions& options) {
  const Tensor y = irfft(conj(x), options);
  return y * y.shape(options.axis);
}

Tensor ihfft(const Tensor& x, const FftOptions& options) {
  const Tensor y = rfft(x, options);
  return conj(y) / options.length.value_or(x.shape(options.axis));
}

Tensor fftn(const Tensor& x, const FftnOptions& options) {
  return transform_each("fftn", x, per_axis("fftn", x, options).all(), false);
}

Tensor ifftn(const Tensor& x, const FftnOptions& options) {
  return transform_each("ifftn", x, per_axis("ifftn", x, options).all(), true);
}

Tensor rfftn(const Tensor& x, const FftnOptions& options) {
  const AxisList axes = per_axis("rfftn", x, options);
  return transform_each("rfftn", rfft(x, axes.all().back()), axes.but_last(), false);
}

Tensor irfftn(const Tensor& x, const FftnOptions& options) {
  const AxisList axes = per_axis("irfftn", x, options);
  return irfft(transform_each("irfftn", x, axes.but_last(), true), axes.all().back());
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return shifted_by_half("fftshift", x, axes, 1); }

Tensor ifftshift(const Tensor& x, const Axes& axes) { return shifted_by_half("ifftshift", x, axes, -1); }

Tensor fftfreq(int64_t n, double spacing, const TensorOptions& options) {
  return frequencies("fftfreq", n, n, n - n / 2, spacing, options);
}

Tensor rfftfreq(int64_t n, double spacing, const TensorOptions& options) {
  return frequencies("rfftfreq", n, n / 2 + 1, n, spacing, options);
}

}  // namespace reel
