#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// () -> a tensor whose elements are all `value`, converted as by `cast`.
struct Fill {
  static constexpr std::string_view name = "full";
  TensorSpec spec;
  double value = 0;
  TensorSpec infer(Inputs /*none*/) const { return spec; }
};

}  // namespace reel::kernels
