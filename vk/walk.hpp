#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include <reel/tensor.hpp>

namespace reel::vk {

/// Tensors that a function only looks at. An undefined one is absent.
using Tensors = std::initializer_list<const Tensor*>;

/// A row-major path through some axes, with the stride of each of a few operands along each. Axes that every
/// operand crosses in one sweep are merged, so that the shader (spirv/common/walk.glsl) divides as little as
/// it can.
class AnyWalk {
 public:
  static constexpr std::size_t max_operands = 5;

  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, max_operands> strides{};
  };

  /// Adds an innermost axis. There is room for twice `max_rank`.
  void add(const Axis& axis);

  /// At least one, the outermost first.
  std::span<const Axis> axes() const noexcept { return {axes_.data(), rank_}; }
  const Axis& inner() const noexcept { return axes_[rank_ - 1]; }
  /// The number of steps.
  std::int64_t size() const noexcept;

  /// Bit i says that operand i moves along the innermost axis.
  std::uint32_t moving() const noexcept;
  /// Whether each four steps read, of every operand, either one element or four aligned neighbours.
  bool packs() const noexcept;

 protected:
  explicit AnyWalk(std::size_t operands) : operands_(operands) {}
  AnyWalk(const Shape& shape, Tensors tensors);

 private:
  std::size_t operands_;
  std::size_t rank_ = 1;
  std::array<Axis, std::size_t{2} * max_rank> axes_{};
  std::array<std::int64_t, max_operands> offsets_{};
};

/// The number of operands is part of the type, since a shader's `WALK` fixes it.
template <std::size_t operands>
class Walk : public AnyWalk {
  static_assert(operands <= max_operands);

 public:
  /// A walk of one step, to which `add` adds.
  Walk() : AnyWalk(operands) {}
  /// Through `shape`, to which `tensors` broadcast.
  template <std::same_as<Tensor>... T>
    requires(sizeof...(T) == operands)
  explicit Walk(const Shape& shape, const T&... tensors) : AnyWalk(shape, {&tensors...}) {}
};

template <class... T>
Walk(const Shape&, const T&...) -> Walk<sizeof...(T)>;

}  // namespace reel::vk
