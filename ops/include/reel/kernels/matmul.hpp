#pragma once

#include <reel/kernel.hpp>
#include <reel/precision.hpp>

namespace reel::kernels {

/// (a [..., m, k], b [..., k, n], bias [n]?) -> a b + bias, [..., m, n]. The leading axes broadcast.
/// Beside a float32 a that is not transposed, b may be float16 or bfloat16.
struct REEL_API MatMul {
  static constexpr std::string_view name = "matmul";
  bool transpose_a = false;
  bool transpose_b = false;
  Precision precision = Precision::standard;
  TensorSpec infer(Inputs inputs) const;
  bool operator==(const MatMul&) const = default;
};

}  // namespace reel::kernels
