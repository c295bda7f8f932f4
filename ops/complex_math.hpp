#pragma once

#include <span>

#include <reel/kernels/elementwise.hpp>
#include <reel/ops/matmul.hpp>

// Complex arithmetic, written with real ops: it runs on every backend and differentiates to any order.
namespace reel::detail {

/// A row of the element-wise table, on operands that promote to complex64.
Tensor apply_complex(kernels::Formula formula, std::span<Operand> operands);

/// `matmul` of operands that promote to complex64.
Tensor complex_matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options);

}  // namespace reel::detail
