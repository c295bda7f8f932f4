#include <reel/nn/clipping.hpp>

#include <utility>

#include <reel/detail/message.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/reduce.hpp>

#include "real_parts.hpp"

namespace reel::nn {
namespace {

void check_limit(const char* op, double limit) {
  if (!(limit > 0)) detail::fail(op, "the limit is ", limit, "; expected more than 0");
}

/// Of all the elements times `scale`. Undefined if all the gradients are.
Tensor sum_of_squares(std::span<const Tensor> gradients, double scale) {
  Tensor total;
  for (const Tensor& gradient : gradients) {
    if (!gradient.defined()) continue;
    const Tensor term = sum(square(scale == 1 ? parts_of(gradient) : parts_of(gradient) * scale));
    total = total.defined() ? term.to(total.device()) + total : term;
  }
  return total;
}

}  // namespace

void clip_by_value(std::span<Tensor> gradients, double limit) {
  check_limit("clip_by_value", limit);
  for (Tensor& gradient : gradients) {
    if (!gradient.defined()) continue;
    const DType dtype = gradient.dtype();
    gradient = from_parts(
        clip(dtypes::complexes.contains(dtype) ? parts_of(gradient) : std::move(gradient), -limit, limit),
        dtype);
  }
}

Tensor clip_by_global_norm(std::span<Tensor> gradients, double limit) {
  check_limit("clip_by_global_norm", limit);
  const Tensor squares = sum_of_squares(gradients, 1);
  if (!squares.defined()) return zeros({});
  // Squares may overflow where the norm does not. Both sums are made, since asking would wait for the device.
  const double shrink = squares.dtype() == DType::float64 ? 0x1p-600 : 0x1p-80;
  const Tensor overflowed = isinf(squares);
  const Tensor root = sqrt(where(overflowed, sum_of_squares(gradients, shrink), squares));
  Tensor norm = where(overflowed, root * (1 / shrink), root);
  const Tensor factor = minimum(limit / (norm + 1e-6), 1);
  for (Tensor& gradient : gradients) {
    if (gradient.defined()) gradient *= cast(factor, gradient.dtype()).to(gradient.device());
  }
  return norm;
}

}  // namespace reel::nn
