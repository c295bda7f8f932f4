#pragma once

#include <reel/kernels/conv.hpp>

#include "backend.hpp"
#include "finisher.hpp"

// The three convolution kernels where each input channel is a group. As matrix products those would have too
// few columns to fill a register, so these are vectorized across the groups instead.
namespace reel::cpu_backend {

/// Whether the functions below serve this convolution.
bool is_depthwise(const kernels::ConvGeometry& geometry);

template <class T>
void depthwise_conv(const kernels::ConvGeometry& geometry, const Finisher<T>& finish, const KernelCall& call);
void depthwise_grad_input(const kernels::ConvGeometry& geometry, const KernelCall& call);
void depthwise_grad_filter(const kernels::ConvGeometry& geometry, const KernelCall& call);

}  // namespace reel::cpu_backend
