#pragma once

#include <cstdint>

#include <reel/kernels/view.hpp>

#include "dims.hpp"

namespace reel::detail {

/// `x` with `size` elements along `axis`: cut at the end, or padded there with `value`.
inline Tensor fit(const Tensor& x, int axis, std::int64_t size, double value = 0) {
  Shape shape = x.shape();
  if (shape[axis] == size) return x;
  shape[axis] = size;
  return size < x.shape()[axis] ? run_view(corner(shape), x)
                                : run(kernels::Embed{shape, corner(x.shape()), value}, x);
}

}  // namespace reel::detail
