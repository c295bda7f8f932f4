#pragma once

#include <reel/ops/operand.hpp>
#include <reel/tensor.hpp>

/// Complex numbers. Besides the ops here and those that only move elements, these take them: `add`,
/// `subtract`, `multiply`, `divide`, `multiply_add`, `negative`, `square`, `reciprocal`, `exp`, `log`, `abs`,
/// `where`, `equal`, `not_equal`, `isnan`, `isinf`, `isfinite`, `sum`, `mean` and `matmul`. The gradient of a
/// real L with respect to `x + iy` is `dL/dx + i dL/dy`: the direction in which L rises fastest.
namespace reel {

/// `re + i im` as complex64, or for float64 in a `FloatScope` of it, as complex128. The parts are real, and
/// broadcast.
REEL_API Tensor complex(Operand re, Operand im);
/// The same as `dtype`.
REEL_API Tensor complex(Operand re, Operand im, DType dtype);

/// The real part, as a view. A real `z` is returned as it is.
REEL_API Tensor real(const Tensor& z);
/// The imaginary part, as a view. Zeros for a real `z`.
REEL_API Tensor imag(const Tensor& z);
/// The complex conjugate. A real `z` is returned as it is.
REEL_API Tensor conj(const Tensor& z);
/// The angle from the positive real axis, from -pi to pi. At 0 it is 0, and so is its gradient.
REEL_API Tensor angle(const Tensor& z);

/// The complex `z` as a real view with one more axis, which holds the real and the imaginary part.
REEL_API Tensor view_as_real(const Tensor& z);
/// The float32 or float64 `x [..., 2]` as complex64 or complex128 `[...]`. Copies if its pairs do not lie as
/// complex numbers do.
REEL_API Tensor view_as_complex(const Tensor& x);

}  // namespace reel
