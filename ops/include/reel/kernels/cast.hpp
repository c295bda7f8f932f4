#pragma once

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (x) -> x as `dtype`.
struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype = DType::float32;
  TensorSpec infer(Inputs inputs) const { return {inputs[0].shape(), dtype}; }
  bool operator==(const Cast&) const = default;
};

}  // namespace reel::kernels
