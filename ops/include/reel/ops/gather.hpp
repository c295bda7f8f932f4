#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// Which axis `gather` indexes.
struct GatherOptions {
  int axis = 0;
  /// How many leading axes `x` and `indices` share: each batch has indices of its own. A negative number
  /// counts from the rank of `indices`.
  int batch_dims = 0;
};

/// The slices of `x` that the int32 or int64 `indices` name. The result has the shape of `x`, with `axis`
/// replaced by the axes of `indices` after its batch axes. An index out of range, a negative one too, is an
/// error.
Tensor gather(const Tensor& x, const Tensor& indices, const GatherOptions& options = {});

}  // namespace reel
