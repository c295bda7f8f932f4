#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include <reel/kernels/epilogue.hpp>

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

/// Applies an epilogue in place, to results that are still in the cache.
template <class T>
class Activator {
 public:
  /// Does nothing.
  Activator() = default;
  Activator(const CpuBackend& backend, const kernels::Epilogue& epilogue)
      : loop_(epilogue.active() ? row_loop<T>(backend, epilogue.formula()) : nullptr),
        alpha_(static_cast<T>(epilogue.alpha)) {}

  bool active() const noexcept { return loop_ != nullptr; }

  void operator()(T* values, std::int64_t count) const {
    const std::array<MapOperand<T>, 2> operands{{{values, 0, 1}, {&alpha_, 0, 0}}};
    if (active()) loop_(operands.data(), values, 1, count);
  }

  /// The same for `rows` runs of `length` values, which start at `base + offsets[r]`.
  void operator()(T* base, const std::int64_t* offsets, std::int64_t rows, std::int64_t length) const {
    if (!active()) return;
    for (std::int64_t first = 0, end = 1; first < rows; first = end++) {
      while (end < rows && offsets[end] == offsets[end - 1] + length) ++end;
      (*this)(base + offsets[first], (end - first) * length);
    }
  }

 private:
  MapLoop<T> loop_ = nullptr;
  T alpha_ = 0;
};

}  // namespace reel::cpu_backend
