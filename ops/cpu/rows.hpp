#pragma once

#include <cstddef>
#include <type_traits>

#include <reel/kernels/elementwise.hpp>

#include "backend.hpp"
#include "scalar_formulas.hpp"

namespace reel::cpu_backend {

/// The loop of a row of the element-wise table.
template <class T>
MapLoop<T> row_loop(const CpuBackend& backend, kernels::Formula formula) {
  if constexpr (std::is_same_v<T, float>) {
    return backend.loops<ElementwiseLoops<T>>().rows[static_cast<std::size_t>(formula)];
  } else {
    return scalar_loop<T>(formula);
  }
}

}  // namespace reel::cpu_backend
