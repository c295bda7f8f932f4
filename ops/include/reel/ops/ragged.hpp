#pragma once

#include <cstdint>
#include <vector>

#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

/// Ops on rows of different lengths, differentiable in the values. They read the structure, and so wait for
/// the device.
namespace reel {

/// Nested rows of different lengths.
struct RaggedTensor {
  /// A sorted int32 or int64 vector for each level, the outermost first. Row i of a level is made of the rows
  /// from `splits[i]` up to `splits[i + 1]` of the next level, or of `values` after the last.
  std::vector<Tensor> splits{};
  /// The innermost rows, one after the other along axis 0.
  Tensor values{};
};

/// The int32 splits of a level with `rows` rows, from the sorted numbers of the rows that its items are in.
REEL_API Tensor ragged_splits(const Tensor& row_ids, std::int64_t rows);

/// The outermost rows of `x` that `indices` name, with int32 splits. Each axis of `indices` after the first
/// adds a level, and a scalar takes one away.
REEL_API RaggedTensor ragged_gather(const RaggedTensor& x, const Tensor& indices);

/// A row `arange(start, stop, step)` for each element of these vectors. A scalar serves all rows.
REEL_API RaggedTensor ragged_range(const Tensor& starts, const Tensor& stops, const Tensor& steps);

/// `x` as a tensor whose rows are cut, or padded with `fill`, to fit `shape`. There, -1 means as large as
/// needed, and `{}` means that for every axis. `fill` broadcasts to one slice of the values.
REEL_API Tensor ragged_to_dense(const RaggedTensor& x, const Operand& fill = 0, const Shape& shape = {});

}  // namespace reel
