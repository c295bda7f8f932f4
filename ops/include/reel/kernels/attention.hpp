#pragma once

#include <array>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (q [..., m, d], k [..., n, d], v [..., n, w]) -> p v, where p = softmax(scale q k^T). The leading axes are
/// equal, and n > 0.
struct REEL_API Attention {
  static constexpr std::string_view name = "attention";
  double scale = 1;
  bool causal = false;
  TensorSpec infer(Inputs inputs) const;
};

/// (q, k, v, dy) -> (dq, dk, dv).
struct REEL_API AttentionGrad {
  static constexpr std::string_view name = "attention_grad";
  Attention forward;
  std::array<TensorSpec, 3> infer(Inputs inputs) const;
};

}  // namespace reel::kernels
