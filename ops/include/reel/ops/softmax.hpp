#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// `exp(x) / sum(exp(x))` along `axis`, without overflow.
REEL_API Tensor softmax(const Tensor& x, int axis = -1);

/// `log(softmax(x))`, without overflow or underflow.
REEL_API Tensor log_softmax(const Tensor& x, int axis = -1);

/// For each row of `logits [..., classes]`, minus the log-probability of the class that the int32 or int64
/// `labels [...]` names. A label out of range is an error.
REEL_API Tensor sparse_softmax_cross_entropy(const Tensor& logits, const Tensor& labels);

}  // namespace reel
