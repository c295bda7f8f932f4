#pragma once

#include <reel/kernels/channel_norm.hpp>

#include "backend.hpp"

// Batch norm in training is the simplest case of these, and its kernels have the same inputs and outputs.
namespace reel::cpu_backend {

void channel_norm(const kernels::ChannelNorm& kernel, const KernelCall& call);
void channel_norm_grad(const kernels::ChannelNormGrad& kernel, const KernelCall& call);

}  // namespace reel::cpu_backend
