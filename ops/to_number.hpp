#pragma once

#include <string_view>

#include <reel/ops/cast.hpp>

#include "check.hpp"

namespace reel::detail {

/// `x`, which must hold real numbers, with bools as int32.
inline Tensor to_number(std::string_view op, const Tensor& x) {
  check_dtype(op, "x", x, dtypes::wide_numbers | DTypeSet{DType::boolean});
  return x.dtype() == DType::boolean ? cast(x, DType::int32) : x;
}

}  // namespace reel::detail
