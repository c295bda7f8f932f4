#pragma once

#include <cstdint>
#include <optional>

#include <reel/generator.hpp>
#include <reel/tensor.hpp>

namespace reel {

/// Which keys a query sees, and how sharply.
struct AttentionOptions {
  /// Whether query i sees only the keys up to `i + causal_offset`.
  bool causal = false;
  /// Multiplies the scores. By default `1 / sqrt(depth)`.
  std::optional<double> scale{};
  /// Bools that are true where a query sees a key, or floats that are added to the scaled scores. It
  /// broadcasts to `[..., queries, keys]`. A query that sees no key gives zeros.
  Tensor mask{};
  /// The share of the weights that is dropped, as by `dropout`.
  double dropout = 0;
  /// With `causal`, how many keys come before the first query's own: those that were cached.
  std::int64_t causal_offset = 0;
  /// Whether `k` and `v` may have fewer heads than `q`, along their third axis from the end. Each of theirs
  /// then serves a run of consecutive heads of `q`.
  bool grouped_heads = false;
  /// What dropout draws from. By default this thread's generator.
  Generator* generator = nullptr;
};

/// `softmax(scale q k^T) v` for `q [..., queries, depth]`, `k [..., keys, depth]` and `v [..., keys, width]`,
/// whose leading axes broadcast. The scores exist only a block at a time, and the backward pass computes them
/// again. Only the gradient of a mask of floats, if it is asked for, needs them all at once.
REEL_API Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v,
                          const AttentionOptions& options = {});

}  // namespace reel
