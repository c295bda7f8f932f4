#pragma once

#include <optional>

#include <reel/tensor.hpp>

namespace reel {

/// Which keys a query sees, and how sharply.
struct AttentionOptions {
  /// Whether query i sees only the keys up to i.
  bool causal = false;
  /// Multiplies the scores. By default `1 / sqrt(depth)`.
  std::optional<double> scale{};
};

/// `softmax(scale q k^T) v` for `q [..., queries, depth]`, `k [..., keys, depth]` and `v [..., keys, width]`,
/// whose leading axes broadcast. The scores exist only a block at a time, and the backward pass computes them
/// again.
REEL_API Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v,
                          const AttentionOptions& options = {});

}  // namespace reel
