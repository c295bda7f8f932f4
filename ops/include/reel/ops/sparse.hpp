#pragma once

#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

/// Ops on lists of coordinates, differentiable in the values. All but `sparse_to_dense` read their indices,
/// and so wait for the device.
namespace reel {

/// Some elements of a tensor, in any order.
struct SparseTensor {
  /// The int32 or int64 coordinates: `[count, rank]`.
  Tensor indices{};
  /// The elements: `[count]`.
  Tensor values{};
  /// The shape of the whole tensor.
  Shape shape{};
};

/// The whole tensor, with `fill` where `x` has no element. Of several at one place, the last counts.
REEL_API Tensor sparse_to_dense(const SparseTensor& x, const Operand& fill = 0);

/// The same elements, in their order, with the coordinates that `reshape` would give them.
REEL_API SparseTensor sparse_reshape(const SparseTensor& x, const Shape& shape);

/// What `sparse_fill_empty_rows` gives.
struct FilledRows {
  /// The elements by row, and within a row in their old order.
  SparseTensor filled{};
  /// For each row, a bool that says whether it was empty.
  Tensor was_empty{};
  /// For each element of the input, its int32 position in `filled`.
  Tensor positions{};
};

/// `x` with the scalar `fill` as the first element of each row, along axis 0, that has none.
REEL_API FilledRows sparse_fill_empty_rows(const SparseTensor& x, const Operand& fill = 0);

/// Row i of the result is the sum of the rows `x[indices[j]]` with `segment_ids[j] == i`, up to the last id.
/// The ids must be sorted and not negative.
REEL_API Tensor sparse_segment_sum(const Tensor& x, const Tensor& indices, const Tensor& segment_ids);
/// The same with means, in floating point. A segment without rows is 0.
REEL_API Tensor sparse_segment_mean(const Tensor& x, const Tensor& indices, const Tensor& segment_ids);

}  // namespace reel
