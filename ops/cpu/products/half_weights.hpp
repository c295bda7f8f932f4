#pragma once

#include "gemm.hpp"

// Products whose B is float16 or bfloat16. No float32 copy of all of it is made, or kept.
namespace reel::cpu_backend {

/// Whether `b` is one matrix whose rows or columns are consecutive.
inline bool is_readable_half(const Tensor& b) {
  return b.rank() == 2 && (b.strides()[0] == 1 || b.strides()[1] == 1);
}

/// `product`, which has the strides of such a `b`, but not its address.
void multiply_by_halves(CpuBackend& backend, const Product<float>& product, const Tensor& b);

}  // namespace reel::cpu_backend
