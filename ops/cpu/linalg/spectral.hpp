#pragma once

#include "matrix.hpp"

// Decompositions of one finite matrix, in float64. The results are dense, and as the kernels have them. They
// give false if the iteration does not converge.
namespace reel::cpu_backend {

bool decompose_symmetric(CpuBackend& backend, const MatrixView<double>& a, double* values, double* vectors);
bool decompose_singular(CpuBackend& backend, const MatrixView<double>& a, double* u, double* s, double* vh);

}  // namespace reel::cpu_backend
