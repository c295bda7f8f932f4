#pragma once

#include <cstdint>
#include <string_view>

#include <reel/detail/message.hpp>
#include <reel/shape.hpp>

// Edits of shapes, for the ops that rearrange axes.
namespace reel::detail {

/// The entries from `first` on.
constexpr Dims tail(const Dims& dims, int first) { return dims.slice(first, dims.size()); }

/// `dims` with entry `axis` replaced by those of `entries`.
constexpr Dims replaced(const Dims& dims, int axis, const Dims& entries) {
  return dims.slice(0, axis).concat(entries).concat(tail(dims, axis + 1));
}

/// `dims` without entry `axis`.
constexpr Dims without(const Dims& dims, int axis) { return replaced(dims, axis, {}); }

/// Refuses a shape that no tensor can have, before any arithmetic on it can overflow.
inline void check_size(std::string_view op, const Shape& shape) {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail(op, "shape ", shape, " has a negative size");
    if (size > 0 && (__builtin_mul_overflow(product, size, &product) || product > std::int64_t{1} << 56U))
      fail(op, "shape ", shape, " has too many elements");
  }
}

/// Where a new axis goes, if `axis` counts the axes of the result.
inline int resolve_new_axis(int axis, const Shape& shape, std::string_view op) {
  const int rank = shape.size();
  if (rank == max_rank) fail(op, "shape ", shape, " has the most axes that a tensor can have");
  if (axis < -rank - 1 || axis > rank)
    fail(op, "axis ", axis, " is out of range for shape ", shape, "; expected ", -rank - 1, " to ", rank);
  return axis < 0 ? axis + rank + 1 : axis;
}

}  // namespace reel::detail
