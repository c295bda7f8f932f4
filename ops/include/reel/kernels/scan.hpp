#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (a?, b?) -> y, with y[i] = a[i] y[i - 1] + b[i] along `axis`: a linear recurrence, whose gradient is
/// another. Without a, it is the running sum of b. Without b, it is the running product of a, for y[-1] is
/// then 1 in place of 0.
struct REEL_API Scan {
  static constexpr std::string_view name = "scan";
  int axis = 0;
  /// Whether place i gets y[i - 1].
  bool exclusive = false;
  /// Whether i counts from the end.
  bool reverse = false;
  TensorSpec infer(Inputs inputs) const;
};

}  // namespace reel::kernels
