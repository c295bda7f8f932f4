#pragma once

#include <functional>

#include <reel/kernel.hpp>

#include "walk.hpp"

// Splitting tensors that exceed the device's limit on a binding.
namespace reel::vk {

/// The first or second half of `tensor` along `axis`, which counts from the end: -1 is the last. A tensor
/// that is absent or broadcasts along that axis stays whole.
Tensor half(const Tensor& tensor, int axis, int which);

/// The axis, counted from the end, along which `tensor` spans the most memory.
int widest_axis(const Tensor& tensor);

/// Calls `f` with matching pieces of `tensors`, which broadcast to the first, such that each piece can be
/// bound. Pieces of dense tensors of the first one's shape are dense; those of other tensors may be copies.
void in_pieces(Tensors tensors, const std::function<void(Inputs)>& f);

}  // namespace reel::vk
