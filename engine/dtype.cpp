#include <reel/dtype.hpp>

#include <bit>
#include <ostream>

#include <reel/detail/message.hpp>

namespace reel {
namespace {

constexpr std::uint32_t float_infinity = 0x7f800000;
constexpr std::uint32_t float_magnitude = 0x7fffffff;

/// `value / 2^shift`, to nearest with ties to even.
std::uint32_t shift_rounding(std::uint32_t value, std::uint32_t shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1U)) >> shift;
}

}  // namespace

Float16 Float16::from(float value) noexcept {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const std::uint32_t magnitude = bits & float_magnitude;
  const std::uint32_t exponent = magnitude >> 23U;
  std::uint32_t half = 0;
  if (magnitude > float_infinity) {
    half = 0x7e00;
  } else if (exponent > 127 + 15) {
    half = 0x7c00;
  } else if (exponent >= 127 - 14) {
    half =
        shift_rounding(magnitude - ((127U - 15U) << 23U), 13);  // A carry raises the exponent, as it should.
  } else if (exponent >= 127 - 25) {
    half = shift_rounding((magnitude & 0x7fffffU) | 0x800000U, 126 - exponent);
  }
  return {static_cast<std::uint16_t>(sign | half)};
}

Float16::operator float() const noexcept {
  const std::uint32_t magnitude = bits & 0x7fffU;
  float value = 0;
  if (magnitude < 0x400) {
    value = static_cast<float>(magnitude) * 0x1p-24F;
  } else {
    const std::uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    value = std::bit_cast<float>((magnitude << 13U) + (rebias << 23U));
  }
  return (bits & 0x8000U) != 0 ? -value : value;
}

BFloat16 BFloat16::from(float value) noexcept {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool nan = (bits & float_magnitude) > float_infinity;
  return {static_cast<std::uint16_t>(nan ? (bits >> 16U) | 0x40U : shift_rounding(bits, 16))};
}

BFloat16::operator float() const noexcept { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

std::string_view to_string(DType dtype) noexcept {
  switch (dtype) {
    case DType::boolean:
      return "bool";
    case DType::uint8:
      return "uint8";
    case DType::int32:
      return "int32";
    case DType::int64:
      return "int64";
    case DType::float16:
      return "float16";
    case DType::bfloat16:
      return "bfloat16";
    case DType::float32:
      return "float32";
    case DType::float64:
      return "float64";
    case DType::complex64:
      return "complex64";
    case DType::complex128:
      return "complex128";
  }
  return "invalid";
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

void detail::refuse_visit() { fail("visit", "the dtype is complex128; use visit_any"); }

}  // namespace reel
