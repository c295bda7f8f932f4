#pragma once

#include <reel/ops/complex.hpp>

// To optimizers, a complex number is two real ones.
namespace reel::nn {

inline Tensor parts_of(const Tensor& x) {
  return dtypes::complexes.contains(x.dtype()) ? view_as_real(x) : x;
}

/// The inverse, for a tensor that was of `dtype`.
inline Tensor from_parts(const Tensor& parts, DType dtype) {
  return dtypes::complexes.contains(dtype) ? view_as_complex(parts) : parts;
}

}  // namespace reel::nn
