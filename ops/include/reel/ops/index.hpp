#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include <reel/tensor.hpp>

namespace reel {

/// NumPy's `start:stop:step`. Negative ends count from the end of the axis, and ends beyond it are clamped.
/// An end that is left out is open, so `Range{}` is the whole axis and `Range{.step = -1}` reverses it.
struct Range {
  /// The first position.
  std::optional<std::int64_t> start{};
  /// The position at which it ends, which is not included.
  std::optional<std::int64_t> stop{};
  /// It may be negative, but not 0.
  std::int64_t step = 1;
};

/// One entry of an `index`: an integer, a `Range`, `ellipsis` or `new_axis`.
class Subscript {
 public:
  /// Which of the four it is.
  enum class Kind : std::uint8_t {
    integer,   ///< One position.
    range,     ///< Some positions.
    ellipsis,  ///< The axes that are left over.
    new_axis,  ///< An added axis.
  };

  /// One position, whose axis is dropped. A negative one counts from the end.
  template <std::integral I>
    requires(!std::same_as<I, bool>)
  constexpr Subscript(I position) : kind_(Kind::integer), position_(static_cast<std::int64_t>(position)) {}
  /// Some positions.
  constexpr Subscript(const Range& range) : kind_(Kind::range), range_(range) {}
  /// Makes `ellipsis` and `new_axis`.
  constexpr explicit Subscript(Kind kind) : kind_(kind) {}

  /// Which of the four it is.
  constexpr Kind kind() const noexcept { return kind_; }
  /// The integer, if it is one.
  constexpr std::int64_t position() const noexcept { return position_; }
  /// The range, if it is one.
  constexpr const Range& range() const noexcept { return range_; }

 private:
  Kind kind_;
  std::int64_t position_ = 0;
  Range range_;
};

/// As many whole axes as the other subscripts leave over.
inline constexpr Subscript ellipsis{Subscript::Kind::ellipsis};
/// An axis of size 1 in the result.
inline constexpr Subscript new_axis{Subscript::Kind::new_axis};

/// A view of `x`, by the rules of NumPy's basic indexing. Axes that are left over at the end are taken whole.
///
///     index(x, {-1, Range{1, 5}, ellipsis, Range{.step = 2}, new_axis})  // x[-1, 1:5, ..., ::2, None]
REEL_API Tensor index(const Tensor& x, const std::vector<Subscript>& subscripts);
/// The same, without the `malloc` of a vector.
REEL_API Tensor index(const Tensor& x, std::initializer_list<Subscript> subscripts);

}  // namespace reel
