#pragma once

#include <utility>

#include <reel/ops/cast.hpp>

namespace reel::detail {

/// `tensor` in a dtype that can be computed with: half precision is only for storage. It may be undefined.
inline Tensor widened(Tensor tensor) {
  const bool half = tensor.defined() && dtypes::halves.contains(tensor.dtype());
  return half ? cast(std::move(tensor), DType::float32) : std::move(tensor);
}

}  // namespace reel::detail
