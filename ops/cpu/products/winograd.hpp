#pragma once

#include <reel/kernels/conv.hpp>

#include "backend.hpp"
#include "finisher.hpp"

// The three convolution kernels for 3 x 3 filters by Winograd's minimal filtering, as Lavin and Gray applied
// it. F(2 x 2, 3 x 3) takes 16 multiplications in place of 36, and F(4 x 4, 3 x 3) takes 36 in place of 144.
namespace reel::cpu_backend {

/// The side of the tile, 2 or 4, with which the functions below do this convolution fastest; or 0 if they
/// cannot, or plain sums are faster. It follows from the sizes alone.
int winograd_tile(const kernels::ConvGeometry& geometry, DType dtype, Precision precision);

void winograd_conv(int tile, const kernels::ConvGeometry& geometry, const Finisher<float>& finish,
                   const KernelCall& call);
void winograd_grad_input(int tile, const kernels::ConvGeometry& geometry, const KernelCall& call);
void winograd_grad_filter(int tile, const kernels::ConvGeometry& geometry, const KernelCall& call);

}  // namespace reel::cpu_backend
