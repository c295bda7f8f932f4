#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include <reel/detail/portability.hpp>

namespace reel {

/// The highest rank that a tensor can have.
inline constexpr int max_rank = 8;

namespace detail {
[[noreturn]] REEL_API void refuse_rank();

template <class R>
concept IntegerRange = requires(const R& range) {
  { +*range.begin() } -> std::integral;
  range.end();
};
}  // namespace detail

/// Up to `max_rank` integers, one for each axis, held without an allocation.
class Dims {
 public:
  /// No entries.
  constexpr Dims() = default;

  /// The listed integers, of any mix of integer types: `{batch, 28, 28, 1}`.
  template <std::integral... I>
    requires(sizeof...(I) >= 1 && sizeof...(I) <= max_rank)
  constexpr Dims(I... values) : values_{static_cast<std::int64_t>(values)...}, size_(sizeof...(I)) {}

  /// The integers of a container. Throws if there are more than `max_rank`.
  template <detail::IntegerRange R>
  constexpr Dims(const R& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  /// `size` copies of `value`.
  static constexpr Dims filled(int size, std::int64_t value) {
    Dims dims;
    for (int i = 0; i < size; ++i) dims.push_back(value);
    return dims;
  }

  /// The number of entries: a shape's rank.
  constexpr int size() const noexcept { return size_; }
  /// Whether there are no entries: a scalar's shape.
  constexpr bool empty() const noexcept { return size_ == 0; }

  /// Entry `i`, for `0 <= i < size()`.
  constexpr std::int64_t operator[](int i) const noexcept { return begin()[i]; }
  /// The same, to be changed.
  constexpr std::int64_t& operator[](int i) noexcept { return begin()[i]; }
  /// The last entry. There must be one.
  constexpr std::int64_t back() const noexcept { return begin()[size_ - 1]; }
  /// The same, to be changed.
  constexpr std::int64_t& back() noexcept { return begin()[size_ - 1]; }

  /// The first entry.
  constexpr const std::int64_t* begin() const noexcept { return values_.data(); }
  /// Past the last entry.
  constexpr const std::int64_t* end() const noexcept { return values_.data() + size_; }
  /// The first entry, to be changed.
  constexpr std::int64_t* begin() noexcept { return values_.data(); }
  /// Past the last entry.
  constexpr std::int64_t* end() noexcept { return values_.data() + size_; }

  /// Appends an entry. Throws if there are `max_rank` already.
  constexpr void push_back(std::int64_t value) {
    if (size_ == max_rank) detail::refuse_rank();
    begin()[size_++] = value;
  }

  /// The entries from `first` up to, but without, `last`.
  constexpr Dims slice(int first, int last) const { return std::span(begin() + first, begin() + last); }

  /// These entries followed by those of `more`.
  constexpr Dims concat(const Dims& more) const {
    Dims result = *this;
    for (const std::int64_t value : more) result.push_back(value);
    return result;
  }

  /// The product of the entries: the number of elements of a tensor's shape.
  constexpr std::int64_t product() const noexcept {
    std::uint64_t result = 1;
    for (const std::int64_t value : *this) result *= static_cast<std::uint64_t>(value);
    return static_cast<std::int64_t>(result);
  }

  /// Whether both have the same entries.
  friend constexpr bool operator==(const Dims& a, const Dims& b) noexcept {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  std::array<std::int64_t, max_rank> values_{};
  int size_ = 0;
};

/// A tensor's size along each axis.
using Shape = Dims;
/// The distance, in elements, between neighbours along each axis. It may be zero or negative.
using Strides = Dims;

/// The entries as "[2, 3]".
REEL_API std::string to_string(const Dims& dims);
/// Prints the entries as "[2, 3]".
REEL_API std::ostream& operator<<(std::ostream& out, const Dims& dims);

/// The strides of a row-major tensor without gaps.
constexpr Strides dense_strides(const Shape& shape) noexcept {
  Strides strides = shape;
  std::uint64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(shape[axis]);
  }
  return strides;
}

/// The shape that `a` and `b` broadcast to, by NumPy's rules. Errors are reported under the name `op`.
REEL_API Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view op = "broadcast_shapes");

/// Whether broadcasting can stretch `from` to exactly `to`.
REEL_API bool broadcasts_to(const Shape& from, const Shape& to) noexcept;

/// A choice of axes: `1`, `{0, -1}`, `{}` for none, or `Axes::all()`. Negative axes count from the end.
class REEL_API Axes {
 public:
  /// No axis.
  constexpr Axes() = default;

  /// The listed axes.
  template <std::integral... I>
    requires(sizeof...(I) >= 1 && sizeof...(I) <= max_rank)
  constexpr Axes(I... axes) : axes_(axes...) {}

  /// The axes in a container.
  template <detail::IntegerRange R>
  constexpr Axes(const R& axes) : axes_(axes) {}

  /// Every axis, whatever the rank.
  static constexpr Axes all() noexcept {
    Axes axes;
    axes.all_ = true;
    return axes;
  }

  /// The axes of `shape` that this chooses, non-negative and in the order given. An axis that is out of
  /// range or repeated is reported under the name `op`.
  Dims resolve(const Shape& shape, std::string_view op) const;

 private:
  Dims axes_;
  bool all_ = false;
};

/// `axis` of `shape` as a non-negative number. One out of range is reported under the name `op`.
REEL_API int resolve_axis(std::int64_t axis, const Shape& shape, std::string_view op);

}  // namespace reel
