#pragma once

#include <cstdint>

#include <reel/kernels/optimizer.hpp>

#include "isa.hpp"

namespace reel::cpu_backend {

template <class T>
struct OptimizerLoops {
  /// The elements from `begin` to `end` of a kernel's inputs and outputs, which may be the same arrays.
  using Step = void (*)(const kernels::StepCoefficients& coefficients, const T* const* inputs,
                        T* const* outputs, std::int64_t begin, std::int64_t end);

  /// One for each `StepFormula`.
  const Step* steps;

  template <Isa>
  static const OptimizerLoops& get();
};

}  // namespace reel::cpu_backend
