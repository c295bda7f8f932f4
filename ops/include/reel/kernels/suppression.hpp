#pragma once

#include <array>
#include <cstdint>

#include <reel/kernel.hpp>
#include <reel/ops/suppression.hpp>

namespace reel::kernels {

/// (boxes [n, 4], scores [n]) -> (int32 indices [m], decays [m], int32 count), where m is the lesser of n and
/// `limit`. A decay is the factor that soft suppression put on the box's score. Entries from `count` on are
/// 0.
struct REEL_API NonMaxSuppression {
  static constexpr std::string_view name = "non_max_suppression";
  std::int64_t limit = 0;
  SuppressionOptions options;
  std::array<TensorSpec, 3> infer(Inputs inputs) const;
};

/// (boxes [m, 4], in the order of picking) -> their decays. It is only recorded, for the sake of its
/// gradient.
struct OverlapDecay {
  static constexpr std::string_view name = "overlap_decay";
  double sigma = 1;
};

}  // namespace reel::kernels
