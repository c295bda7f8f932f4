#pragma once

#include <reel/tensor.hpp>

/// Ops that keep some elements by their values. The result's shape depends on those, so they wait for the
/// device.
namespace reel {

/// The int32 coordinates of the elements that are true or not zero, in row-major order: `[count, rank]`.
REEL_API Tensor argwhere(const Tensor& x);

/// The slices of `x` where the bool `mask` holds. It has the shape of the axes of `x` from `axis` on, or of
/// the first few of them; those become one axis.
REEL_API Tensor boolean_mask(const Tensor& x, const Tensor& mask, int axis = 0);

/// What `unique` finds.
struct Unique {
  /// The distinct slices. The gradient goes to the first appearance of each.
  Tensor values{};
  /// For each slice of the input, its int32 index among `values`.
  Tensor inverse{};
};

/// The distinct slices of `x` along `axis`, in order of first appearance: not sorted. NaN equals nothing.
REEL_API Unique unique(const Tensor& x, int axis = 0);

/// What `setdiff1d` keeps.
struct SetDifference {
  /// The elements.
  Tensor values{};
  /// Their int32 positions in the input.
  Tensor indices{};
};

/// The elements of the vector `x` that are not in the vector `y`, in their order and with their repeats.
REEL_API SetDifference setdiff1d(const Tensor& x, const Tensor& y);

}  // namespace reel
