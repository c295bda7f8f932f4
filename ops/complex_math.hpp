#pragma once

#include <span>

#include <reel/kernels/elementwise.hpp>
#include <reel/ops/matmul.hpp>

// Complex arithmetic, written with real ops: it runs on every backend and differentiates to any order.
namespace reel::detail {

/// A row of the element-wise table, on operands that promote to the complex `dtype`.
Tensor apply_complex(kernels::Formula formula, std::span<Operand> operands, DType dtype);

/// `matmul` of operands that promote to the complex `dtype`.
Tensor complex_matmul(const Tensor& left, const Tensor& right, const MatmulOptions& options, DType dtype);

}  // namespace reel::detail
