#include "stored_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include <reel/detail/sizes.hpp>
#include <reel/storage.hpp>

#include "reading.hpp"

namespace reel::io {
namespace {

static_assert(std::endian::native == std::endian::little);

struct NarrowType {
  std::string_view name;
  std::size_t bytes;
};

/// In the order of `Narrow`.
constexpr auto narrow_types = std::to_array<NarrowType>({
    {"", 0},
    {"int8", 1},
    {"int16", 2},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
});

/// From the back, so that no element is overwritten before it is read.
template <class From, class To, class F = std::identity>
void widen(std::byte* data, std::size_t count, const F& convert = {}) {
  while (count-- > 0) {
    From narrow{};
    std::memcpy(&narrow, data + count * sizeof(From), sizeof(From));
    const To wide = convert(narrow);  // NOLINT(bugprone-signed-char-misuse): these are numbers.
    std::memcpy(data + count * sizeof(To), &wide, sizeof(To));
  }
}

/// The bits of the float16, or for E8M0 the bfloat16, that equals an 8-bit float. "fn" has no infinities, and
/// "uz" has NaN in the place of -0.
std::uint16_t float8_bits(Narrow type, int bits) {
  if (type == Narrow::float8_e5m2) return static_cast<std::uint16_t>(bits * 256);
  if (type == Narrow::float8_e8m0fnu)
    return bits == 0xff ? 0x7fc0 : static_cast<std::uint16_t>(std::max(bits * 128, 64));
  const bool uz = type != Narrow::float8_e4m3fn;
  if (uz ? bits == 0x80 : bits % 128 == 0x7f) return 0x7e00;
  const int steps = type == Narrow::float8_e5m2fnuz ? 4 : 8;
  const int bias = 64 / steps - (uz ? 0 : 1);
  const int exponent = bits % 128 / steps;
  const float significand =
      static_cast<float>(bits % steps + (exponent > 0 ? steps : 0)) / static_cast<float>(steps);
  return Float16::from(std::ldexp(bits < 128 ? significand : -significand, std::max(exponent, 1) - bias))
      .bits;
}

void widen_float8(std::byte* data, std::size_t count, Narrow type) {
  std::array<std::uint16_t, 256> table{};
  for (int bits = 0; bits < 256; ++bits) table[bits] = float8_bits(type, bits);
  widen<std::uint8_t, std::uint16_t>(data, count, [&](std::uint8_t bits) { return table[bits]; });
}

}  // namespace

std::size_t StoredType::bytes() const noexcept {
  return narrow == Narrow::no ? size_of(dtype) : narrow_types[static_cast<std::size_t>(narrow)].bytes;
}

std::string_view StoredType::name() const noexcept {
  return narrow == Narrow::no ? to_string(dtype) : narrow_types[static_cast<std::size_t>(narrow)].name;
}

std::uint64_t stored_bytes(const std::filesystem::path& path, std::string_view what, const Shape& shape,
                           const StoredType& type) {
  if (!detail::is_possible(shape)) refuse(path, what, " has the impossible shape ", shape);
  return static_cast<std::uint64_t>(shape.product()) * type.bytes();
}

void decode_in_place(const Tensor& tensor, const StoredType& type, bool big_endian) {
  std::byte* data = storage::address(tensor);
  const auto count = static_cast<std::size_t>(tensor.size());
  const std::size_t word = dtypes::complexes.contains(type.dtype) ? type.bytes() / 2 : type.bytes();
  if (big_endian && word > 1) {
    for (std::size_t i = 0; i < count * type.bytes(); i += word) std::reverse(data + i, data + i + word);
  }
  if (type.dtype == DType::boolean) {
    for (std::size_t i = 0; i < count; ++i) data[i] = std::byte{data[i] != std::byte{0}};
  }
  switch (type.narrow) {
    case Narrow::int8:
      return widen<std::int8_t, std::int32_t>(data, count);
    case Narrow::int16:
      return widen<std::int16_t, std::int32_t>(data, count);
    case Narrow::uint16:
      return widen<std::uint16_t, std::int32_t>(data, count);
    case Narrow::uint32:
      return widen<std::uint32_t, std::int64_t>(data, count);
    case Narrow::no:
    case Narrow::uint64:
      return;
    case Narrow::float8_e4m3fn:
    case Narrow::float8_e4m3fnuz:
    case Narrow::float8_e5m2:
    case Narrow::float8_e5m2fnuz:
    case Narrow::float8_e8m0fnu:
      return widen_float8(data, count, type.narrow);
  }
}

void check_lossless(const std::filesystem::path& path, std::string_view what, const Tensor& tensor,
                    const StoredType& type) {
  if (type.narrow != Narrow::uint64) return;
  for (const std::int64_t value : std::span(storage::address<std::int64_t>(tensor), tensor.size())) {
    if (value < 0)
      refuse(path, what, " has the uint64 value ", std::to_string(static_cast<std::uint64_t>(value)),
             ", which int64 cannot hold");
  }
}

}  // namespace reel::io
