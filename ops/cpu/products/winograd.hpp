#pragma once

#include <reel/kernels/epilogue.hpp>

#include "backend.hpp"

// The three convolution kernels for 3 x 3 filters by Winograd's F(2 x 2, 3 x 3), as Lavin and Gray applied
// it: 16 multiplications for four results, in place of 36. Its factors are 1 and 1/2, so it rounds about as
// much as the plain sum does.
namespace reel::cpu_backend {

/// Whether the functions below can do this convolution, and are the faster way.
bool suits_winograd(const kernels::ConvGeometry& geometry, DType dtype);

void winograd_conv(const kernels::ConvGeometry& geometry, const kernels::Epilogue& epilogue,
                   const KernelCall& call);
void winograd_grad_input(const kernels::ConvGeometry& geometry, const KernelCall& call);
void winograd_grad_filter(const kernels::ConvGeometry& geometry, const KernelCall& call);

}  // namespace reel::cpu_backend
