#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include <reel/detail/portability.hpp>

namespace reel {

/// The type of a tensor's elements. uint8, float16 and bfloat16 are storage types: they can be held,
/// moved and cast, but not computed with.
enum class DType : std::uint8_t {
  boolean,     ///< `bool`, in one byte.
  uint8,       ///< `std::uint8_t`.
  int32,       ///< `std::int32_t`.
  int64,       ///< `std::int64_t`.
  float16,     ///< `Float16`.
  bfloat16,    ///< `BFloat16`.
  float32,     ///< `float`.
  float64,     ///< `double`.
  complex64,   ///< `std::complex<float>`.
  complex128,  ///< `std::complex<double>`.
};

/// An IEEE 754 binary16 number.
struct REEL_API Float16 {
  /// The encoding.
  std::uint16_t bits = 0;

  /// The nearest value, ties to even.
  static Float16 from(float value) noexcept;
  /// The exact value.
  explicit operator float() const noexcept;
};

/// The upper half of a float32.
struct REEL_API BFloat16 {
  /// The encoding.
  std::uint16_t bits = 0;

  /// The nearest value, ties to even.
  static BFloat16 from(float value) noexcept;
  /// The exact value.
  explicit operator float() const noexcept;
};

/// A C++ type that is the element of some dtype.
template <class T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, std::uint8_t> ||
                  (std::is_integral_v<T> && std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)) ||
                  std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> || std::is_same_v<T, float> ||
                  std::is_same_v<T, double> || std::is_same_v<T, std::complex<float>> ||
                  std::is_same_v<T, std::complex<double>>;

namespace detail {
/// Not constexpr, so that reaching it stops the compiler.
void element_type_has_no_dtype();
[[noreturn]] REEL_API void refuse_visit();
}  // namespace detail

/// The dtype whose elements are `T`.
template <Element T>
inline constexpr DType dtype_of = [] {
  constexpr bool is_signed_integer = std::is_integral_v<T> && std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_same_v<T, std::uint8_t>) return DType::uint8;
  if (is_signed_integer && sizeof(T) == 4) return DType::int32;
  if (is_signed_integer && sizeof(T) == 8) return DType::int64;
  if (std::is_same_v<T, Float16>) return DType::float16;
  if (std::is_same_v<T, BFloat16>) return DType::bfloat16;
  if (std::is_same_v<T, float>) return DType::float32;
  if (std::is_same_v<T, double>) return DType::float64;
  if (std::is_same_v<T, std::complex<float>>) return DType::complex64;
  if (std::is_same_v<T, std::complex<double>>) return DType::complex128;
  detail::element_type_has_no_dtype();
  return DType{};
}();

/// Calls `f(T{})` with the element type `T` of `dtype`, which must be in `dtypes::all`.
template <class F>
constexpr decltype(auto) visit(DType dtype, const F& f) {
  switch (dtype) {  // Without a default, so that a dtype that is left out does not compile.
    case DType::boolean:
      return f(bool{});
    case DType::uint8:
      return f(std::uint8_t{});
    case DType::int32:
      return f(std::int32_t{});
    case DType::int64:
      return f(std::int64_t{});
    case DType::float16:
      return f(Float16{});
    case DType::bfloat16:
      return f(BFloat16{});
    case DType::float32:
      return f(float{});
    case DType::float64:
      return f(double{});
    case DType::complex128:
      detail::refuse_visit();
    case DType::complex64:
      break;
  }
  return f(std::complex<float>{});
}

/// `visit` for any dtype. It passes each type that later releases add too.
template <class F>
constexpr decltype(auto) visit_any(DType dtype, const F& f) {
  if (dtype == DType::complex128) return f(std::complex<double>{});
  return reel::visit(dtype, f);
}

/// The bytes that one element takes.
constexpr std::size_t size_of(DType dtype) noexcept {
  return reel::visit_any(dtype, [](auto element) { return sizeof(element); });
}

/// The name that NumPy and PyTorch give the dtype: "bool", "float32", ...
REEL_API std::string_view to_string(DType dtype) noexcept;

/// Prints the dtype's name.
REEL_API std::ostream& operator<<(std::ostream& out, DType dtype);

/// A set of dtypes.
class DTypeSet {
 public:
  /// The empty set.
  constexpr DTypeSet() = default;
  /// The set of the listed dtypes.
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= bit(dtype);
  }

  /// Whether `dtype` is a member.
  constexpr bool contains(DType dtype) const noexcept { return (bits_ & bit(dtype)) != 0; }

  /// The union.
  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) noexcept {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  static constexpr unsigned bit(DType dtype) noexcept { return 1U << static_cast<unsigned>(dtype); }
  unsigned bits_ = 0;
};

/// The sets that kernels commonly ask for.
namespace dtypes {
/// What real-valued kernels compute in.
inline constexpr DTypeSet floats{DType::float32, DType::float64};
/// What arithmetic computes in on every device.
inline constexpr DTypeSet numbers = floats | DTypeSet{DType::int32};
/// The same with int64, which only the CPU computes in.
inline constexpr DTypeSet wide_numbers = numbers | DTypeSet{DType::int64};
/// What can index a tensor.
inline constexpr DTypeSet indices{DType::int32, DType::int64};
/// What a gradient can flow through, but for complex128.
inline constexpr DTypeSet differentiable =
    floats | DTypeSet{DType::float16, DType::bfloat16, DType::complex64};
/// Every dtype but complex128.
inline constexpr DTypeSet all = differentiable | indices | DTypeSet{DType::boolean, DType::uint8};
/// The complex dtypes.
inline constexpr DTypeSet complexes{DType::complex64, DType::complex128};
/// The 16-bit floats.
inline constexpr DTypeSet halves{DType::float16, DType::bfloat16};
/// `differentiable` with complex128.
inline constexpr DTypeSet wide_differentiable = differentiable | complexes;
/// `all` with complex128.
inline constexpr DTypeSet wide_all = all | complexes;
}  // namespace dtypes

namespace detail {

/// That of the real and imaginary parts; a real dtype itself.
constexpr DType part_dtype(DType dtype) noexcept {
  return dtype == DType::complex64 ? DType::float32 : dtype == DType::complex128 ? DType::float64 : dtype;
}

/// Converts `count` elements in host memory, by the rules of `cast`, whatever the thread's floating-point
/// mode.
REEL_API void convert(DType from, const void* source, DType to, void* target, std::int64_t count) noexcept;

}  // namespace detail
}  // namespace reel
