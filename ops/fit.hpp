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

/// A view of `count` elements along `axis`, from `first` on and `step` apart.
inline Tensor stretch(const Tensor& x, int axis, std::int64_t first, std::int64_t count,
                      std::int64_t step = 1) {
  kernels::Slice part = corner(x.shape());
  part.begin[axis] = first;
  part.size[axis] = count;
  part.step[axis] = step;
  return run_view(part, x);
}

}  // namespace reel::detail
