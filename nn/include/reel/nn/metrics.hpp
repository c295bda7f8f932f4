#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

namespace reel::nn {

/// The share of the rows of `scores [..., classes]` whose greatest is at the class that `labels [...]` names,
/// as a float32 scalar.
REEL_API Tensor accuracy(const Tensor& scores, const Tensor& labels);

/// The share of the rows whose label is among their `k` greatest scores. Of equal scores the first counts as
/// the greater.
REEL_API Tensor top_k_accuracy(const Tensor& scores, const Tensor& labels, std::int64_t k);

/// int32 `[classes, classes]`: at row i and column j, how many `labels` are i where `predictions` is j. Both
/// are integers of one shape, and one that names no class is an error.
REEL_API Tensor confusion_matrix(const Tensor& predictions, const Tensor& labels, std::int64_t classes);

}  // namespace reel::nn
