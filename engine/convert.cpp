// The rules of `cast`, for elements in host memory.

#include <bit>
#include <cmath>
#include <limits>

#include <reel/detail/float_mode.hpp>
#include <reel/dtype.hpp>

namespace reel {
namespace {

/// Truncates towards zero, saturates at the ends of the range and takes NaN to zero: C++ leaves those
/// undefined.
template <class To, class From>
To saturate(From value) {
  constexpr auto lowest = static_cast<From>(std::numeric_limits<To>::min());
  constexpr auto highest = static_cast<From>(std::numeric_limits<To>::max());
  if (value >= highest) return std::numeric_limits<To>::max();
  if (value > lowest) return static_cast<To>(value);
  return std::isnan(value) ? To{0} : std::numeric_limits<To>::min();
}

/// The float towards zero, with its last bit set if that is inexact: rounding it again to fewer bits is then
/// the same as rounding `value` once.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const auto bits = std::bit_cast<std::uint32_t>(nearest);
  return std::bit_cast<float>((std::abs(nearest) > std::abs(value) ? bits - 1 : bits) | 1U);
}

template <class T>
constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
constexpr bool is_complex = dtypes::complexes.contains(dtype_of<T>);

template <class To, class From>
To convert_one(From value) {
  if constexpr (std::is_same_v<From, To>) {
    return value;
  } else if constexpr (is_half<From>) {
    return convert_one<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return To(value);
  } else if constexpr (is_complex<From>) {
    return convert_one<To>(value.real());
  } else if constexpr (is_half<To>) {
    return To::from(round_to_odd(static_cast<double>(value)));
  } else if constexpr (is_complex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

void detail::convert(DType from, const void* source, DType to, void* target, std::int64_t count) noexcept {
  const FloatMode mode(FloatMode::Denormals::keep);
  visit_any(from, [=]<class From>(From) {
    visit_any(to, [=]<class To>(To) {
      const auto* __restrict in = static_cast<const From*>(source);
      auto* __restrict out = static_cast<To*>(target);
      const std::int64_t n = count;
      for (std::int64_t i = 0; i < n; ++i) out[i] = convert_one<To>(in[i]);
    });
  });
}

}  // namespace reel
