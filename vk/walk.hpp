#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include <reel/tensor.hpp>

namespace reel::vk {

/// Tensors that a function only looks at. An undefined one is absent.
using Tensors = std::initializer_list<const Tensor*>;

/// A row-major path through some axes, with the stride of each of a few operands along each. Axes that every
/// operand crosses in one sweep are merged, so that the shader (spirv/walk.glsl) divides as little as it can.
class Walk {
 public:
  static constexpr std::size_t max_operands = 5;

  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, max_operands> strides{};
  };

  /// A walk of one step, to which `add` adds.
  explicit Walk(std::size_t operands) : operands_(operands) {}
  /// Through `shape`, to which `tensors` broadcast.
  Walk(const Shape& shape, Tensors tensors);

  /// Adds an innermost axis. There is room for twice `max_rank`.
  void add(const Axis& axis);

  std::size_t operands() const noexcept { return operands_; }
  /// At least one, the outermost first.
  std::span<const Axis> axes() const noexcept { return {axes_.data(), rank_}; }
  const Axis& inner() const noexcept { return axes_[rank_ - 1]; }
  /// The number of steps.
  std::int64_t size() const noexcept;

  /// Bit i says that operand i moves along the innermost axis.
  std::uint32_t moving() const noexcept;
  /// Whether each four steps read, of every operand, either one element or four aligned neighbours.
  bool packs() const noexcept;

 private:
  std::size_t operands_;
  std::size_t rank_ = 1;
  std::array<Axis, std::size_t{2} * max_rank> axes_{};
  std::array<std::int64_t, max_operands> offsets_{};
};

}  // namespace reel::vk
