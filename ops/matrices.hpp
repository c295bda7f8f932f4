#pragma once

#include <string_view>

#include <reel/ops/create.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

// What the ops on stacks of matrices share.
namespace reel::detail {

/// The axes before the last two.
inline Shape stack_shape(const Tensor& x) { return x.shape().slice(0, x.rank() - 2); }

inline void check_square(std::string_view op, std::string_view role, const Tensor& x) {
  if (x.rank() < 2 || x.shape(-1) != x.shape(-2))
    fail(op, role, " has shape ", x.shape(), "; expected [..., n, n]");
}

/// `x` in floats.
inline Tensor real_matrices(std::string_view op, const Tensor& x) {
  check_min_rank(op, "x", x, 2);
  return to_real(op, x);
}

inline Tensor square_matrices(std::string_view op, const Tensor& x) {
  check_square(op, "x", x);
  return to_real(op, x);
}

/// Identity matrices in the shape, dtype and device of `x`.
inline Tensor identity_like(const Tensor& x) {
  return broadcast_to(eye({x.shape(-2), x.shape(-1)}, {x.dtype(), x.device()}), x.shape());
}

}  // namespace reel::detail
