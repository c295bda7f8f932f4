#pragma once

#include <cstdint>

#include <reel/tensor.hpp>

namespace reel::nn {

/// How the losses of a batch become the result.
enum class Reduction : std::uint8_t { mean, sum, none };

/// What every loss takes.
struct LossOptions {
  Reduction reduction = Reduction::mean;
};

/// What `cross_entropy` takes.
struct CrossEntropyOptions {
  Reduction reduction = Reduction::mean;
};

/// Minus the log-probability that `logits [..., classes]` give the classes named by the integers `labels
/// [...]`.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options = {});

/// `(prediction - target)^2`. The shapes must be equal: broadcasting here is nearly always a mistake.
Tensor mean_squared_error(const Tensor& prediction, const Tensor& target, const LossOptions& options = {});

}  // namespace reel::nn
