#pragma once

#include <reel/kernels/reduce.hpp>

#include "backend.hpp"
#include "simd/reduce.hpp"

// Partial sums and products can leave the range of floats though the whole does not. That always shows in the
// result, so the fast loops need not mind it: the results that show it are computed again, slowly.
namespace reel::cpu_backend {

/// `y` is dense, and holds the sums or products of the real `x` over `axes`, divided by `divisor`. Replaces
/// those that are not finite, and the products that are zero.
void refold_out_of_range(CpuBackend& backend, Fold how, const Tensor& x, const kernels::ReducedAxes& axes,
                         double divisor, const Tensor& y);

}  // namespace reel::cpu_backend
