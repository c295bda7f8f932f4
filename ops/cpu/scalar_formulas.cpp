#include "scalar_formulas.hpp"

#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "formulas.hpp"

namespace reel::cpu_backend {

template <class T>
T real_floor_mod(T a, T b) {
  const T remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(T{0}, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <class T>
T real_floor_divide(T a, T b) {
  if (b == 0 || !std::isfinite(a)) return a / b;
  // Flooring a / b would be one too high where the division rounds up to a whole number.
  const T remainder = std::fmod(a, b);
  return std::round((a - remainder) / b) - (remainder != 0 && (remainder < 0) != (b < 0) ? T{1} : T{0});
}

template float real_floor_mod(float, float);
template float real_floor_divide(float, float);

namespace {

/// The formula prelude for double and the integers. The folder is built with -fwrapv, so those wrap.
namespace prelude {

using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::cos, std::cosh,
    std::sin, std::sinh, std::tan, std::tanh;
using std::erf, std::erfc, std::exp, std::expm1, std::log, std::log1p, std::sqrt;

template <class T>
T select(bool condition, T a, T b) {
  return condition ? a : b;
}
template <class T>
T divide(T a, T b) {
  return a / b;
}
int truth(bool condition) { return condition ? 1 : 0; }

double abs(double x) { return std::fabs(x); }
bool is_nan(double x) { return std::isnan(x); }
bool is_inf(double x) { return std::isinf(x); }
double floor(double x) { return std::floor(x); }
double ceil(double x) { return std::ceil(x); }
double round_even(double x) { return std::nearbyint(x); }
double floor_divide(double a, double b) { return real_floor_divide(a, b); }
double floor_mod(double a, double b) { return real_floor_mod(a, b); }
double pow(double a, double b) { return std::pow(a, b); }

template <std::integral Int>
Int abs(Int x) {
  return x < 0 ? -x : x;
}
template <std::integral Int>
bool is_nan(Int /*x*/) {
  return false;
}
template <std::integral Int>
bool is_inf(Int /*x*/) {
  return false;
}
template <std::integral Int>
Int floor(Int x) {
  return x;
}
template <std::integral Int>
Int ceil(Int x) {
  return x;
}
template <std::integral Int>
Int round_even(Int x) {
  return x;
}

template <std::integral Int>
Int floor_divide(Int a, Int b) {
  if (b == 0 || b == -1) return a * b;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <std::integral Int>
Int floor_mod(Int a, Int b) {
  return b == 0 ? 0 : a - floor_divide(a, b) * b;
}

template <std::integral Int>
Int pow(Int base, Int power) {
  if (power < 0 && base != 1 && base != -1) return 0;
  Int result = 1;
  for (; power != 0; power /= 2, base *= base) result *= power % 2 != 0 ? base : 1;
  return result;
}

template <std::integral Int>
Int left_shift(Int a, Int count) {
  return count < 0 || count > std::numeric_limits<Int>::digits ? 0 : a << count;
}

template <std::integral Int>
Int right_shift(Int a, Int count) {
  constexpr Int most = std::numeric_limits<Int>::digits;
  return a >> (count < 0 || count > most ? most : count);
}

#define REEL_ROW REEL_DEFINE_FORMULA
#include <reel/kernels/elementwise.def>
#undef REEL_ROW

}  // namespace prelude

template <class T, class Formula>
void map(const MapOperand<T>* operands, T* out, std::int64_t rows, std::int64_t length,
         std::int64_t out_stride) {
  for (std::int64_t r = 0; r < rows; ++r, out += out_stride) {
    for (std::int64_t i = 0; i < length; ++i) {
      const auto value = [&](int k) {
        return k < Formula::arity ? operands[k].data[r * operands[k].row_stride + i * operands[k].step]
                                  : T{0};
      };
      out[i] = Formula::template compute<T>(value(0), value(1), value(2), value(3));
    }
  }
}

template <class T, class Formula>
constexpr MapLoop<T> loop_of() {
  if constexpr (std::is_integral_v<T> ? Formula::takes_integers : Formula::takes_reals)
    return map<T, Formula>;
  return nullptr;
}

}  // namespace

template <class T>
MapLoop<T> scalar_loop(kernels::Formula formula) noexcept {
  static constexpr std::array loops{
#define REEL_ROW(Type, ...) loop_of<T, prelude::Type>(),
#include <reel/kernels/elementwise.def>
#undef REEL_ROW
  };
  return loops[static_cast<std::size_t>(formula)];
}

template MapLoop<double> scalar_loop(kernels::Formula) noexcept;
template MapLoop<std::int32_t> scalar_loop(kernels::Formula) noexcept;
template MapLoop<std::int64_t> scalar_loop(kernels::Formula) noexcept;

}  // namespace reel::cpu_backend
