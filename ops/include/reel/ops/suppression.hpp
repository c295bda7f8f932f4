#pragma once

#include <cstdint>
#include <limits>

#include <reel/tensor.hpp>

/// Non-max suppression picks up to `limit` of `boxes [count, 4]` by falling `scores [count]`, and passes over
/// those that overlap one picked earlier. A box is `[y1, x1, y2, x2]`, with its corners in either order. Of
/// equal scores the first wins. The picking runs on the CPU.
namespace reel {

/// Which boxes are passed over.
struct SuppressionOptions {
  /// Those whose intersection over union with a picked box is above this, which is from 0 to 1.
  double iou_threshold = 0.5;
  /// Those whose score is not above this.
  double score_threshold = -std::numeric_limits<double>::infinity();
  /// If positive, each picked box also scales the scores of the rest by `exp(-iou^2 / (2 soft_sigma))`.
  double soft_sigma = 0;
};

/// The int32 indices of the picked boxes, in the order of picking.
REEL_API Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, std::int64_t limit,
                                    const SuppressionOptions& options = {});

/// Picked boxes, in a shape that does not depend on the data.
struct PaddedBoxes {
  /// int32 `[limit]`: the indices, then zeros.
  Tensor indices{};
  /// An int32 scalar: how many were picked.
  Tensor count{};
};

/// `non_max_suppression`, padded to `limit`.
REEL_API PaddedBoxes non_max_suppression_padded(const Tensor& boxes, const Tensor& scores, std::int64_t limit,
                                                const SuppressionOptions& options = {});

/// Picked boxes and their scores.
struct ScoredBoxes {
  /// int32, in the order of picking.
  Tensor indices{};
  /// The score that each had when it was picked. Its gradient reaches the scores, and with `soft_sigma` the
  /// boxes.
  Tensor scores{};
};

/// `non_max_suppression`, with the scores.
REEL_API ScoredBoxes non_max_suppression_with_score(const Tensor& boxes, const Tensor& scores,
                                                    std::int64_t limit,
                                                    const SuppressionOptions& options = {});

}  // namespace reel
