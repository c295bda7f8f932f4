#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// `x` as another dtype; `x` itself if it has that dtype. A float becomes an integer by truncation,
/// saturating at the ends of the range, with NaN as 0. Integers narrow by wrapping. Anything becomes a bool
/// as `x != 0`, and a complex number becomes a real one by its real part.
REEL_API Tensor cast(Tensor x, DType dtype);

/// The dtype that arithmetic on both gives: the later one of bool, int32, int64, float32 and float64, or
/// complex64 and complex128. float64 with complex64 is complex128 only in a `FloatScope` of float64. Throws
/// for a storage type, reporting under the name `op`.
REEL_API DType promote_types(DType a, DType b, std::string_view op = "promote_types");

}  // namespace reel
