#pragma once

#include <cstdint>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/tensor.hpp>

// Arithmetic on counts of elements and bytes, and on shapes.
namespace reel::detail {

/// `count / size`, rounded up.
constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t size) noexcept {
  return (count + size - 1) / size;
}

/// The least multiple of `unit` that is at least `count`.
constexpr std::int64_t round_up(std::int64_t count, std::int64_t unit) noexcept {
  return ceil_div(count, unit) * unit;
}

/// The bytes of a dense copy of `tensor`.
inline std::int64_t byte_size(const Tensor& tensor) {
  return tensor.size() * static_cast<std::int64_t>(size_of(tensor.dtype()));
}

/// Whether a tensor can have `shape`. The limit holds for the product of the non-zero sizes, so that no
/// stride, byte count or partial product of a tensor's shape can overflow.
inline bool is_possible(const Shape& shape) noexcept {
  constexpr std::int64_t most_elements = std::int64_t{1} << 56U;
  std::int64_t product = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || (size > 0 && (product_overflows(product, size) || product > most_elements))) return false;
  }
  return true;
}

/// Refuses a shape that no tensor can have, and gives the number of its elements.
inline std::int64_t check_size(std::string_view op, const Shape& shape) {
  if (is_possible(shape)) return shape.product();
  for (const std::int64_t size : shape) {
    if (size < 0) fail(op, "shape ", shape, " has a negative size");
  }
  fail(op, "shape ", shape, " has too many elements");
}

/// The order of axes that undoes `order`.
inline Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[static_cast<int>(order[axis])] = axis;
  return inverse;
}

/// Refuses float32 values of a shape that no device can hold, before work is done towards them.
REEL_API void check_room(std::string_view op, const Shape& shape);

}  // namespace reel::detail
