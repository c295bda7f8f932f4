#pragma once

#include <cstdint>

#include <reel/shape.hpp>

namespace reel {

/// What a sliding window finds beyond the edges of its input, along the spatial axes.
class Padding {
 public:
  /// `amount` on both sides of every axis.
  constexpr Padding(std::int64_t amount = 0) : before_(amount), after_(amount) {}

  /// None: windows stay inside the input.
  static constexpr Padding valid() { return {}; }
  /// As much as makes the output `ceil(input / stride)` long, with the odd one at the end.
  static constexpr Padding same() {
    Padding padding;
    padding.same_ = true;
    return padding;
  }
  /// `amounts[i]` on both sides of axis i.
  static constexpr Padding symmetric(const Dims& amounts) { return asymmetric(amounts, amounts); }
  /// `before[i]` and `after[i]` around axis i.
  static constexpr Padding asymmetric(const Dims& before, const Dims& after) {
    Padding padding;
    padding.before_ = before;
    padding.after_ = after;
    return padding;
  }

  /// Whether the amounts follow from the input's size.
  constexpr bool is_same() const noexcept { return same_; }
  /// The amounts at the start: one for all axes, or one for each.
  constexpr const Dims& before() const noexcept { return before_; }
  /// The amounts at the end.
  constexpr const Dims& after() const noexcept { return after_; }

 private:
  Dims before_;
  Dims after_;
  bool same_ = false;
};

/// What becomes of a last window that does not fit the padded input. If it is kept, it sees more padding.
enum class Rounding : std::uint8_t {
  floor,    ///< It is dropped.
  ceil,     ///< It is kept; by a pool, only if it starts within the input or before it.
  nearest,  ///< It is kept if it overhangs by at most half a stride.
};

/// Where an image has its channels.
enum class DataFormat : std::uint8_t {
  channels_last,   ///< NHWC, which the kernels use.
  channels_first,  ///< NCHW, at the cost of a transposition.
};

}  // namespace reel
