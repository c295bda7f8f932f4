#pragma once

#include <array>
#include <cstdint>

#include <reel/kernel.hpp>

namespace reel::kernels {

/// (q [..., m, d], k [..., n, d], v [..., n, w]) -> p v, where p = softmax(scale q k^T). The leading axes are
/// equal, and n > 0.
struct Attention {
  static constexpr std::string_view name = "attention";
  double scale = 1;
  bool causal = false;
  TensorSpec infer(Inputs inputs) const;

  /// The p of some consecutive queries, of which the first has the number `first`, computed with ops.
  Tensor weights(const Tensor& q, const Tensor& k, std::int64_t first = 0) const;
};

/// (q, k, v, dy) -> (dq, dk, dv).
struct AttentionGrad {
  static constexpr std::string_view name = "attention_grad";
  Attention forward;
  std::array<TensorSpec, 3> infer(Inputs inputs) const;

  /// What those queries give to each result, computed with ops.
  std::array<Tensor, 3> compute(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& dy,
                                std::int64_t first = 0) const;
};

}  // namespace reel::kernels
