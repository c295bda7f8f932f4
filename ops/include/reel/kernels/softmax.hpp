#pragma once

#include <array>

#include <reel/kernel.hpp>

/// These kernels work along the last axis.
namespace reel::kernels {

/// (x) -> softmax(x), or its logarithm.
struct REEL_API Softmax {
  static constexpr std::string_view name = "softmax";
  bool log = false;
  static TensorSpec infer(Inputs inputs);
  bool operator==(const Softmax&) const = default;
};

/// (dy, y) -> dx: y (dy - sum(dy y)), or for the logarithm dy - exp(y) sum(dy).
struct REEL_API SoftmaxGrad {
  static constexpr std::string_view name = "softmax_grad";
  bool log = false;
  static TensorSpec infer(Inputs inputs);
};

/// (logits [..., c], int32 or int64 labels [...]) -> (losses [...], slopes [..., c]). The slopes are the
/// gradient of each loss: softmax(logits) - one_hot(labels). A label outside [0, c) is an error.
struct REEL_API CrossEntropy {
  static constexpr std::string_view name = "cross_entropy";
  static std::array<TensorSpec, 2> infer(Inputs inputs);
};

}  // namespace reel::kernels
