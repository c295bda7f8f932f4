#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

/// Ops that combine updates with the elements at their indices, which are int32 or int64 and must be in
/// range.
namespace reel {

/// How an element and the updates to it become one.
enum class ScatterReduction : std::uint8_t {
  replace,   ///< The last update wins.
  add,       ///< Their sum.
  multiply,  ///< Their product.
  maximum,   ///< The greatest. Of several, the first gets the gradient.
  minimum,   ///< The least, in the same manner.
};

/// `x` with `updates` combined into the slices that `gather_nd(x, indices)` would read, to whose shape they
/// broadcast.
REEL_API Tensor tensor_scatter_reduce(Tensor x, const Tensor& indices, const Tensor& updates,
                                      ScatterReduction reduction);

/// `x` with `updates` combined into the elements that `take_along_axis(x, indices, axis)` would read, to
/// whose shape they broadcast.
REEL_API Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = -1,
                               ScatterReduction reduction = ScatterReduction::replace);

}  // namespace reel
