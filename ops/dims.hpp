#pragma once

#include <cstdint>
#include <string_view>

#include <reel/detail/sizes.hpp>
#include <reel/kernels/view.hpp>
#include <reel/shape.hpp>

// Edits of shapes, for the ops that rearrange axes.
namespace reel::detail {

/// The entries from `first` on.
constexpr Dims tail(const Dims& dims, int first) { return dims.slice(first, dims.size()); }

/// `dims` with the `count` entries from `axis` on replaced by those of `entries`.
constexpr Dims spliced(const Dims& dims, int axis, int count, const Dims& entries) {
  return dims.slice(0, axis).concat(entries).concat(tail(dims, axis + count));
}

/// `dims` with entry `axis` replaced by those of `entries`.
constexpr Dims replaced(const Dims& dims, int axis, const Dims& entries) {
  return spliced(dims, axis, 1, entries);
}

/// `dims` without entry `axis`.
constexpr Dims without(const Dims& dims, int axis) { return replaced(dims, axis, {}); }

/// The slice of size `box` that starts at the origin.
constexpr kernels::Slice corner(const Shape& box) {
  return {Dims::filled(box.size(), 0), box, Dims::filled(box.size(), 1)};
}

/// Where a new axis goes, if `axis` counts the axes of the result.
int resolve_new_axis(int axis, const Shape& shape, std::string_view op);

/// `shape` with its -1, if it has one, replaced so that it holds as many elements as `from`.
Shape complete_shape(std::string_view op, const Shape& from, const Shape& shape);

}  // namespace reel::detail
