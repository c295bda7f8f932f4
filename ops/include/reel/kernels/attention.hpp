#pragma once

#include <array>
#include <cstdint>

#include <reel/generator.hpp>
#include <reel/kernel.hpp>
#include <reel/precision.hpp>

namespace reel::kernels {

/// (q [..., m, d], k [..., n, d], v [..., n, w], bias?) -> (Dropout(p) v, statistics), where p =
/// softmax(scale q k^T + bias). The leading axes are equal, n > 0, and the bias broadcasts to [..., m, n]. A
/// bias of minus infinity hides a key whatever its score, and p is 0 for a query that sees no key.
struct REEL_API Attention {
  static constexpr std::string_view name = "attention";
  double scale = 1;
  /// If so, query i sees the keys up to `i + causal_offset`. That offset is from 0 to n.
  bool causal = false;
  std::int64_t causal_offset = 0;
  /// As in `Dropout`; the stream is unused at a rate of 0.
  double rate = 0;
  RandomStream stream{};
  /// Whether the statistics are [..., m, 2], rather than empty: for each query, its greatest score and the
  /// sum of exp(score - greatest). They only spare the gradient some work. The CPU, whose gradient has whole
  /// rows of scores at hand, neither writes nor reads them.
  bool saves = false;
  /// Of its products.
  Precision precision = Precision::standard;
  std::array<TensorSpec, 2> infer(Inputs inputs) const;
};

/// (q, k, v, bias?, dy, y, statistics) -> (dq, dk, dv).
struct REEL_API AttentionGrad : Attention {
  static constexpr std::string_view name = "attention_grad";
  std::array<TensorSpec, 3> infer(Inputs inputs) const;
};

}  // namespace reel::kernels
