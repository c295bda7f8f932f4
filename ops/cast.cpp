#include <reel/ops/cast.hpp>

#include <algorithm>
#include <array>

#include <reel/default_float.hpp>
#include <reel/kernels/cast.hpp>

#include "check.hpp"

namespace reel {

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return run(kernels::Cast{dtype}, x);
}

DType promote_types(DType a, DType b, std::string_view op) {
  // Each holds the values of those before it, up to rounding.
  static constexpr std::array ladder{DType::boolean, DType::int32,     DType::int64,     DType::float32,
                                     DType::float64, DType::complex64, DType::complex128};
  const auto rung = [&](DType dtype) {
    const auto found = std::ranges::find(ladder, dtype);
    if (found == ladder.end()) {
      detail::fail(op, "an input is ", dtype, ", which is only for storage; cast it to ",
                   dtypes::differentiable.contains(dtype) ? "float32" : "int32 or float32", " first");
    }
    return found;
  };
  const auto [low, high] = std::minmax({rung(a), rung(b)});
  // Release 1.0 had no complex128, and its programs count on complex64.
  const bool wide = *low == DType::float64 && *high == DType::complex64 && default_float() == DType::float64;
  return wide ? DType::complex128 : *high;
}

}  // namespace reel
