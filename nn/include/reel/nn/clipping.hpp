#pragma once

#include <span>

#include <reel/tensor.hpp>

/// Optimizers do these by themselves if `StepOptions` says so. Undefined gradients are passed over, and
/// nothing waits for a device.
namespace reel::nn {

/// Limits every element to `[-limit, limit]`.
REEL_API void clip_by_value(std::span<Tensor> gradients, double limit);

/// With `norm` the length of all gradients as one vector, multiplies each by `limit / (norm + 1e-6)` if that
/// is below 1. Gives `norm`.
REEL_API Tensor clip_by_global_norm(std::span<Tensor> gradients, double limit);

}  // namespace reel::nn
