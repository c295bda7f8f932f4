#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

/// Ops that read or write at indices, which are int32 or int64. An index out of range, a negative one too, is
/// an error unless it says otherwise. A GPU reports it at the next read.
namespace reel {

/// Which axis `gather` indexes.
struct GatherOptions {
  /// The axis that the indices count along.
  int axis = 0;
  /// How many leading axes `x` and `indices` share: each batch has indices of its own. A negative number
  /// counts from the rank of `indices`.
  int batch_dims = 0;
};

/// The slices of `x` that `indices` name. The result has the shape of `x`, with `axis` replaced by the axes
/// of `indices` after its batch axes.
REEL_API Tensor gather(const Tensor& x, const Tensor& indices, const GatherOptions& options = {});

/// From each line of `x` along `axis`, the elements that the same line of `indices` names. Both have one
/// rank, and broadcast along the other axes.
REEL_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// The slices of `x` at the coordinates that the last axis of `indices` holds: with `indices` of shape
/// `[..., k]`, the result has the shape `[..., x.shape[k:]]`.
REEL_API Tensor gather_nd(const Tensor& x, const Tensor& indices);

/// Zeros of the given shape, with each slice of `updates` added at its coordinates: the adjoint of
/// `gather_nd`.
REEL_API Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape);

/// `x` with the slices that `gather_nd` would read replaced by `updates`, which broadcast to their shape. Of
/// several updates to one place the last wins, and gets the gradient. If `x` is moved in, only those slices
/// are written.
REEL_API Tensor tensor_scatter_update(Tensor x, const Tensor& indices, const Tensor& updates);

/// Row i of the result is the sum of the slices of `x` whose id is i. `segment_ids` has the shape of the
/// leading axes of `x`. A negative id drops its slice.
REEL_API Tensor unsorted_segment_sum(const Tensor& x, const Tensor& segment_ids, std::int64_t segments);

/// What `bincount` adds up.
struct BincountOptions {
  /// What each value counts for, in a shape that broadcasts to that of `x`. By default an int32 1.
  Tensor weights{};
  /// Whether a bin is 1 as soon as any value falls into it. There can be no weights then.
  bool binary = false;
};

/// How often each number below `size` occurs along the last axis of `x`. Greater ones are ignored.
REEL_API Tensor bincount(const Tensor& x, std::int64_t size, const BincountOptions& options = {});

}  // namespace reel
