#pragma once

#include <reel/kernels/elementwise.hpp>

#include "simd/elementwise.hpp"

namespace reel::cpu_backend {

/// The loop of a row for double or an integer type, which have one build for all instruction sets.
template <class T>
MapLoop<T> scalar_loop(kernels::Formula formula) noexcept;

}  // namespace reel::cpu_backend
