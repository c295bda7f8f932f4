#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

/// Ops that look at the same elements in another way. They copy nothing, unless it says so.
namespace reel {

/// `x` under a fresh id. The gradient passes through, but a tape can watch the result apart from `x`.
REEL_API Tensor identity(const Tensor& x);

/// `x` as a constant: no gradient passes through.
REEL_API Tensor stop_gradient(const Tensor& x);

/// The same elements in another shape, in which one size may be -1 for "the rest". Copies if the strides of
/// `x` cannot express that shape.
REEL_API Tensor reshape(const Tensor& x, const Shape& shape);

/// The axes from `first` to `last`, both included, merged into one. A scalar becomes a vector of one.
REEL_API Tensor flatten(const Tensor& x, int first = 0, int last = -1);

/// `x` with a new axis of size 1, which is axis `axis` of the result.
REEL_API Tensor expand_dims(const Tensor& x, int axis = 0);

/// `x` without its axes of size 1.
REEL_API Tensor squeeze(const Tensor& x);
/// `x` without the given axes, which must have size 1.
REEL_API Tensor squeeze(const Tensor& x, const Axes& axes);

/// `x` with its axes reversed.
REEL_API Tensor transpose(const Tensor& x);
/// `x` with its axes reordered: axis i of the result is axis `order[i]` of `x`.
REEL_API Tensor transpose(const Tensor& x, const Axes& order);
/// `x` with two axes exchanged.
REEL_API Tensor swapaxes(const Tensor& x, int a, int b);
/// `x` with axis `from` moved to position `to`, and the others in their order.
REEL_API Tensor moveaxis(const Tensor& x, int from, int to);

/// `x` repeated along its missing axes and those of size 1.
REEL_API Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// `broadcast_shapes` for two shapes that are held in int32 or int64 vectors. It reads them.
REEL_API Tensor broadcast_args(const Tensor& a, const Tensor& b);

/// The box that starts at `begin` and has the sizes `size`, of which -1 means "to the end". Missing entries
/// at the end take the whole axis.
REEL_API Tensor slice(const Tensor& x, const Dims& begin, const Dims& size = {});

/// `x` with its elements in reverse order along `axes`.
REEL_API Tensor flip(const Tensor& x, const Axes& axes = Axes::all());

/// `x` itself, after checking that it has the shape `expected`, in which -1 stands for any size.
REEL_API Tensor ensure_shape(const Tensor& x, const Shape& expected);

/// `x` itself if it is dense, else a dense copy.
REEL_API Tensor contiguous(const Tensor& x);

}  // namespace reel
