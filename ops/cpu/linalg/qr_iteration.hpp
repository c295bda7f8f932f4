#pragma once

#include "matrix.hpp"

// Implicit QR with Wilkinson's shift (Golub and Van Loan, 8.3 and 8.6), on a matrix with the diagonal d and
// the superdiagonal e, whose norm is near 1. It leaves the values in d, in no order, and gives false if it
// does not converge.
namespace reel::cpu_backend {

/// Rotates the rows of z, so that `z^T T z` stays the same.
bool diagonalize_tridiagonal(CpuBackend& backend, double* d, double* e, const MatrixView<double>& z);
/// Rotates the rows of both, so that `left^T B right` stays the same. Values may be negative.
bool diagonalize_bidiagonal(CpuBackend& backend, double* d, double* e, const MatrixView<double>& left,
                            const MatrixView<double>& right);

}  // namespace reel::cpu_backend
