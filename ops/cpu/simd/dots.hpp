#pragma once

#include "gemm.hpp"

namespace reel::cpu_backend {

/// Products with so few rows or columns that the registers are better filled along the depth.
template <class T>
struct DotLoops {
  /// The block, where B(k, j) is `b[j * b_panel_stride + k]`. The steps of A are consecutive in runs of
  /// `run`, and the first run has `first_run` of them left.
  void (*multiply)(const GemmBlock<T>& block, std::int64_t first_run, std::int64_t run);

  template <Isa>
  static const DotLoops& get();
};

}  // namespace reel::cpu_backend
