#include <reel/ops/special.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

constexpr double unbounded_value = std::numeric_limits<double>::infinity();

bool is_double(const Tensor& x) { return x.dtype() == DType::float64; }

/// Both as tensors of one float dtype.
std::pair<Tensor, Tensor> real_pair(std::string_view op, const Operand& a, const Operand& b) {
  if (dtypes::complexes.contains(promote_types(a.dtype(), b.dtype(), op)))
    detail::fail(op, "an operand is complex; expected real numbers");
  const DType dtype = detail::real_dtype(op, {&a.tensor(), &b.tensor()});
  const Tensor& peer = a.is_number() ? b.tensor() : a.tensor();
  const auto as_tensor = [&](const Operand& x) {
    return x.is_number() ? full({}, x.number(), {dtype, peer.defined() ? peer.device() : Device()})
                         : cast(x.tensor(), dtype);
  };
  std::pair<Tensor, Tensor> both{as_tensor(a), as_tensor(b)};
  detail::check_one_device(op, both.first, both.second);
  broadcast_shapes(both.first.shape(), both.second.shape(), op);
  return both;
}

/// A result within rounding of a whole number becomes that, or `floor(log2(8))` could be 2.
Tensor logarithm(std::string_view op, const Tensor& x, double log_of_base) {
  const Tensor y = log(detail::to_real(op, x)) / log_of_base;
  const Tensor whole = round(stop_gradient(y));
  const Tensor error = whole - stop_gradient(y);
  const double rounding = is_double(y) ? 0x1p-51 : 0x1p-22;
  return y + where(abs(error) <= abs(whole) * rounding, error, 0);
}

/// Stirling's series holds for large z. A small x gets there by recurrence, and a negative one by reflection.
/// Where a branch is not taken its operand is harmless, or a NaN in it would reach the gradient.
struct GammaArgument {
  /// The Bernoulli numbers B2, B4, ...
  static constexpr std::array bernoulli{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};

  explicit GammaArgument(const Tensor& x)
      : shift(is_double(x) ? 10 : 4),
        terms(is_double(x) ? 7 : 4),
        reflected(x <= 0),
        angle(where(reflected, x - round(x), 0.25) * std::numbers::pi),
        z(where(reflected, 1 - x, x)),
        shifted(z < shift),
        start(where(shifted, z, 1)) {
    z = where(shifted, z + shift, z);
  }

  /// The sum over k from 1 of `weight(2k) B2k / z^(2k - 2)`.
  template <class Weight>
  Tensor series(const Weight& weight) const {
    const Tensor w = square(reciprocal(z));
    const auto coefficient = [&](int k) {
      return bernoulli.at(static_cast<std::size_t>(k - 1)) * weight(2.0 * k);
    };
    Tensor total = multiply_add(w, coefficient(terms), coefficient(terms - 1));
    for (int k = terms - 2; k >= 1; --k) total = multiply_add(std::move(total), w, coefficient(k));
    return total;
  }

  int shift;
  int terms;
  Tensor reflected;
  Tensor angle;
  Tensor z;
  Tensor shifted;
  Tensor start;
};

}  // namespace

Tensor log2(const Tensor& x) { return logarithm("log2", x, std::numbers::ln2); }

Tensor log10(const Tensor& x) { return logarithm("log10", x, std::numbers::ln10); }

Tensor hypot(const Operand& a, const Operand& b) {
  const auto [x, y] = real_pair("hypot", a, b);
  const Tensor size = maximum(abs(stop_gradient(x)), abs(stop_gradient(y)));
  const Tensor zero = equal(size, 0);
  const Tensor unit = where(zero, 1, size);
  const Tensor length = sqrt(where(zero, 1, square(x / unit) + square(y / unit))) * size;
  return where(isinf(x) | isinf(y), unbounded_value, length);
}

Tensor logaddexp(const Operand& a, const Operand& b) {
  const auto [x, y] = real_pair("logaddexp", a, b);
  const Tensor high = where(x > y, x, y);
  const Tensor low = where(x > y, y, x);
  return high + softplus(where(isinf(high) & equal(high, low), -unbounded_value, low - high));
}

Tensor trunc(const Tensor& x) {
  detail::check_dtype("trunc", "x", x, dtypes::wide_numbers | DTypeSet{DType::boolean});
  return where(x < 0, ceil(x), floor(x));
}

Tensor signbit(const Tensor& x) {
  const Tensor value = detail::to_real("signbit", stop_gradient(x));
  return (value < 0) | (reciprocal(value) < 0);
}

Tensor copysign(const Operand& a, const Operand& b) {
  const auto [x, y] = real_pair("copysign", a, b);
  const Tensor magnitude = abs(x);
  return where(signbit(y), -magnitude, magnitude);
}

// Adding a little more than half a unit in the last place rounds to the neighbour (Rump and others,
// "Computing predecessor and successor in rounding to nearest").
Tensor nextafter(const Operand& a, const Operand& b) {
  const auto [from, to] = real_pair("nextafter", a, b);
  const auto neighbour = [x = stop_gradient(from),
                          y = stop_gradient(to)]<class T>(std::numeric_limits<T> limits) {
    const double epsilon = limits.epsilon();
    // Small numbers are scaled, so that their step is no denormal.
    const Tensor small = abs(x) < 1;
    const Tensor scaled = where(small, x * (1 / (epsilon * epsilon)), x);
    const Tensor step = abs(scaled) * (epsilon / 2 * (1 + epsilon));
    const Tensor moved = scaled + where(y > x, step, -step);
    const Tensor stepped = where(small, moved * (epsilon * epsilon), moved);
    const Tensor edge = where(isinf(x), sign(x) * limits.max(), sign(y) * limits.min());
    return where(equal(x, y), y,
                 where(isnan(x) | isnan(y), x + y, where(isinf(x) | equal(x, 0), edge, stepped)));
  };
  const Tensor next =
      is_double(from) ? neighbour(std::numeric_limits<double>()) : neighbour(std::numeric_limits<float>());
  return next - where(isinf(from), 0, stop_gradient(from) - from);
}

Tensor lgamma(const Tensor& x) {
  const Tensor value = detail::to_real("lgamma", x);
  const GammaArgument a(value);
  Tensor product = a.start;
  for (int i = 1; i < a.shift; ++i) product *= a.start + i;
  const double constant = (std::log(2 * std::numbers::pi) - 1) / 2;
  const Tensor y = (a.z - 0.5) * (log(a.z) - 1) + constant + a.series([](double n) {
    return 1 / (n * (n - 1));
  }) / a.z - where(a.shifted, log(product), 0);
  const Tensor mirrored = log(std::numbers::pi / abs(sin(a.angle))) - y;
  return where(isinf(value), unbounded_value, where(a.reflected, mirrored, y));
}

Tensor digamma(const Tensor& x) {
  const Tensor value = detail::to_real("digamma", x);
  const GammaArgument a(value);
  Tensor steps = reciprocal(a.start);
  for (int i = 1; i < a.shift; ++i) steps += reciprocal(a.start + i);
  const Tensor y =
      log(a.z) - (0.5 + a.series([](double n) { return 1 / n; }) / a.z) / a.z - where(a.shifted, steps, 0);
  const Tensor mirrored = y - std::numbers::pi * cos(a.angle) / sin(a.angle);
  return where(equal(a.angle, 0) & (value < 0), std::numeric_limits<double>::quiet_NaN(),
               where(a.reflected, mirrored, y));
}

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  detail::check_dtype("nan_to_num", "x", x, dtypes::wide_numbers | DTypeSet{DType::boolean});
  if (!dtypes::floats.contains(x.dtype())) return x;
  const double greatest =
      is_double(x) ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  const Tensor bounded =
      where(equal(x, unbounded_value), options.positive_infinity.value_or(greatest),
            where(equal(x, -unbounded_value), options.negative_infinity.value_or(-greatest), x));
  return where(isnan(x), options.nan, bounded);
}

}  // namespace reel
