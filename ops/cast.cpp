#include <reel/ops/cast.hpp>

#include <algorithm>

#include <reel/kernels/cast.hpp>

#include "check.hpp"

namespace reel {

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return run(kernels::Cast{dtype}, x);
}

DType promote_types(DType a, DType b, std::string_view op) {
  constexpr DTypeSet computable = dtypes::numbers | DTypeSet{DType::boolean, DType::complex64};
  for (const DType dtype : {a, b}) {
    if (!computable.contains(dtype)) {
      detail::fail(op, "an input is ", dtype, ", which is only for storage; cast it to ",
                   dtypes::differentiable.contains(dtype) ? "float32" : "int32 or float32", " first");
    }
  }
  return std::max(a, b);
}

}  // namespace reel
