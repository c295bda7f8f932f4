#include <reel/ops/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

using detail::fail;

constexpr ReduceOptions keep{.keep_dims = true};

/// `y`, which has size 1 along `axes`, without them unless they are to stay.
Tensor finish(const Tensor& y, const Dims& axes, bool keep_dims) { return keep_dims ? y : squeeze(y, axes); }

/// `x^p` for `x >= 0`, with every derivative 0 at 0, where it might be infinite.
Tensor flat_power(const Tensor& x, double p) {
  const Tensor zero = equal(x, 0);
  Tensor base = where(zero, 1, x);
  return where(zero, std::pow(0.0, p), p == 0.5 ? sqrt(std::move(base)) : pow(std::move(base), p));
}

/// The greatest or least of `magnitudes`, as `order` is positive or negative. The greatest of none is 0.
Tensor dominant(const Tensor& magnitudes, const Dims& axes, double order) {
  if (order < 0) return min(magnitudes, axes, keep);
  return magnitudes.size() == 0 ? sum(magnitudes, axes, keep) : max(magnitudes, axes, keep);
}

/// What to divide by so that the dominant power stays far from the ends of float32. It is 1 where that will
/// do, which keeps exact results exact. A norm does not depend on it, so it is a constant.
Tensor safe_scale(const Tensor& x, const Dims& axes, double order) {
  const double limit = std::pow(1e16, 1 / std::max(std::abs(order), 1.0));
  const Tensor top = dominant(abs(stop_gradient(x)), axes, order);
  return where(((top > limit) & isfinite(top)) | ((top < 1 / limit) & (top > 0)), top, 1);
}

/// Deviations from a mean, from which a variance or a standard deviation follows.
struct Spread {
  Dims axes;
  bool keep_dims = false;
  Tensor mean;
  Tensor deviations;
  double degrees_of_freedom = 0;

  /// The variance of the deviations over `scale`, with size 1 along the axes.
  Tensor scaled_variance(const Tensor& scale) const {
    return sum(square(deviations / scale), axes, keep) / degrees_of_freedom;
  }

  Tensor variance() const {
    // Enough for any sum of squares whose mean fits, and so little that its square spares the gradient.
    constexpr double room = 0x1p32;
    const Tensor large = dominant(abs(stop_gradient(deviations)), axes, 2) > room;
    const Tensor scale = cast(where(large, room, 1.0), deviations.dtype());
    return finish(scaled_variance(scale) * square(scale), axes, keep_dims);
  }

  Tensor stddev() const {
    const Tensor scale = safe_scale(deviations, axes, 2);
    return finish(flat_power(scaled_variance(scale), 0.5) * scale, axes, keep_dims);
  }
};

/// By the corrected two-pass algorithm: the first mean is rounded, so the deviations from it have a mean too.
Spread spread_of(std::string_view op, const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  const Dims over = axes.resolve(x.shape(), op);
  if (!(options.ddof >= 0)) fail(op, "ddof is ", options.ddof, "; expected 0 or more");
  const Tensor real = detail::to_real(op, x);
  double count = 1;
  for (const std::int64_t axis : over) count *= static_cast<double>(x.shape(static_cast<int>(axis)));

  const Tensor centre = mean(real, over, keep);
  Tensor shifted = real - stop_gradient(centre);
  const Tensor rest = mean(shifted, over, keep);
  return {over, options.keep_dims, finish(centre, over, options.keep_dims), std::move(shifted) - rest,
          std::max(count - options.ddof, 0.0)};
}

/// With size 1 along `axes`.
Tensor vector_norm(const Tensor& x, const Dims& axes, double order) {
  if (std::isinf(order)) return dominant(abs(x), axes, order);
  if (order == 0) return sum(abs(sign(x)), axes, keep);
  if (order == 1) return sum(abs(x), axes, keep);
  const Tensor scale = safe_scale(x, axes, order);
  Tensor scaled = x / scale;
  const Tensor powers = order == 2  ? square(std::move(scaled))
                        : order > 2 ? pow(abs(std::move(scaled)), order)
                                    : flat_power(abs(std::move(scaled)), order);
  return flat_power(sum(powers, axes, keep), 1 / order) * scale;
}

}  // namespace

Moments moments(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  const Spread spread = spread_of("moments", x, axes, options);
  return {spread.mean, spread.variance()};
}

Tensor variance(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  return spread_of("variance", x, axes, options).variance();
}

Tensor stddev(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  return spread_of("stddev", x, axes, options).stddev();
}

Tensor norm(const Tensor& x, const Axes& axes, const NormOptions& options) {
  const Dims over = axes.resolve(x.shape(), "norm");
  if (std::isnan(options.order))
    fail("norm", "order is ", options.order, "; expected a number or an infinity");
  return finish(vector_norm(detail::to_real("norm", x), over, options.order), over, options.keep_dims);
}

Tensor matrix_norm(const Tensor& x, const Axes& axes, const MatrixNormOptions& options) {
  constexpr std::string_view op = "matrix_norm";
  const Dims over = axes.resolve(x.shape(), op);
  if (over.size() != 2) fail(op, "the axes are ", over, "; expected two");
  const Tensor real = detail::to_real(op, x);
  if (!options.order) return finish(vector_norm(real, over, 2), over, options.keep_dims);
  const double order = *options.order;
  if (std::abs(order) != 1 && !std::isinf(order))
    fail(op, "order is ", order, "; expected 1, -1, an infinity, or none for the Frobenius norm");
  const int summed = std::isinf(order) ? 1 : 0;
  return finish(dominant(sum(abs(real), over[summed], keep), over[1 - summed], order), over,
                options.keep_dims);
}

Tensor moving_average(const Tensor& average, const Tensor& x, double decay,
                      const MovingAverageOptions& options) {
  constexpr std::string_view op = "moving_average";
  detail::check_shape(op, "x", x, average.shape());
  const DType dtype = detail::real_dtype(op, {&average, &x});
  if (!(decay >= 0 && decay <= 1)) fail(op, "decay is ", decay, "; expected 0 to 1");
  double weight = 1 - decay;
  if (options.step) {
    if (*options.step < 1) fail(op, "step is ", *options.step, "; expected 1 or more");
    // Without decay, the limit is the plain mean of all updates.
    const auto step = static_cast<double>(*options.step);
    weight = decay == 1 ? 1 / step : weight / -std::expm1(step * std::log(decay));
  }
  const Tensor before = cast(average, dtype);
  return multiply_add(cast(x, dtype) - before, weight, before);
}

Tensor normalize(const Tensor& x, const Axes& axes, const NormalizeOptions& options) {
  const Tensor values = detail::to_real("normalize", x);
  axes.resolve(x.shape(), "normalize");
  return values / maximum(norm(values, axes, {options.order, true}), options.epsilon);
}

Tensor cdist(const Tensor& a, const Tensor& b, const CdistOptions& options) {
  if (a.rank() < 2 || b.rank() < 2 || a.shape(-1) != b.shape(-1))
    detail::fail("cdist", "the shapes are ", a.shape(), " and ", b.shape(),
                 "; expected [..., m, d] and [..., n, d]");
  return norm(expand_dims(detail::to_real("cdist", a), -2) - expand_dims(b, -3), -1, {options.order});
}

}  // namespace reel
