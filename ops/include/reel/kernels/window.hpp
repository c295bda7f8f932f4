#pragma once

#include <array>
#include <cstdint>

#include <reel/shape.hpp>

namespace reel::kernels {

/// A window's path along one axis. Tap t of output o lies at input `o * stride + t * dilation - before`, and
/// is padding if that is outside `[0, input)`.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;

  /// Where tap `tap` of output `position` lies in the input.
  constexpr std::int64_t source(std::int64_t position, std::int64_t tap) const noexcept {
    return position * stride + tap * dilation - before;
  }
  /// The most windows that span one input position.
  constexpr std::int64_t spanning_windows() const noexcept {
    const std::int64_t windows = (size - 1) * dilation / stride + 1;
    return windows < output ? windows : output;
  }
  bool operator==(const WindowAxis&) const = default;
};

/// The geometry of a convolution or pool over `[batch, spatial..., channels]`. It always has three axes, of
/// which the last `rank` are real, so that a backend needs one code path. Every number in it fits an int32.
struct Window {
  int rank = 2;
  std::int64_t batch = 1;
  std::array<WindowAxis, 3> axes{};

  /// One member of each real axis: `dims(&WindowAxis::size)`.
  constexpr Dims dims(std::int64_t WindowAxis::* member) const {
    Dims result;
    for (auto axis = static_cast<std::size_t>(3 - rank); axis < 3; ++axis)
      result.push_back(axes[axis].*member);
    return result;
  }
  /// `[batch, input..., channels]`.
  constexpr Shape input_shape(std::int64_t channels) const {
    return Dims(batch).concat(dims(&WindowAxis::input)).concat(channels);
  }
  /// `[batch, output..., channels]`.
  constexpr Shape output_shape(std::int64_t channels) const {
    return Dims(batch).concat(dims(&WindowAxis::output)).concat(channels);
  }
  bool operator==(const Window&) const = default;
};

}  // namespace reel::kernels
