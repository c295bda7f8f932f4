#pragma once

#include <reel/tensor.hpp>

namespace reel::nn {

/// The share of the rows of `scores [..., classes]` whose greatest is at the class that `labels [...]` names,
/// as a float32 scalar.
Tensor accuracy(const Tensor& scores, const Tensor& labels);

}  // namespace reel::nn
