#pragma once

#include <reel/tensor.hpp>

namespace reel {

/// How a reduction shapes its result.
struct ReduceOptions {
  /// Whether the reduced axes stay, with size 1.
  bool keep_dims = false;
};

/// The sum over `axes`. Bools are counted, as int32.
REEL_API Tensor sum(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});
/// The mean over `axes`, in floating point.
REEL_API Tensor mean(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});
/// The product over `axes`. Its gradients never divide, so they are right at zeros.
REEL_API Tensor prod(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});
/// The greatest over `axes`: NaN if any is, and the lowest value of the dtype if there are none. Ties share
/// the gradient evenly.
REEL_API Tensor(max)(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});
/// The least over `axes`, in the manner of `max`.
REEL_API Tensor(min)(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});

/// Whether every element over `axes` is true, or not zero. True if there are none.
REEL_API Tensor all(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});
/// Whether some element over `axes` is true, or not zero. False if there are none.
REEL_API Tensor any(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});

/// `log(sum(exp(x)))` over `axes`, without overflow or underflow. An infinite result passes no gradient.
REEL_API Tensor logsumexp(const Tensor& x, const Axes& axes = Axes::all(), const ReduceOptions& options = {});

/// The int32 index of the first greatest element along `axis`. NaN counts as the greatest.
REEL_API Tensor argmax(const Tensor& x, int axis, const ReduceOptions& options = {});
/// The int32 index of the first least element along `axis`. NaN counts as the least.
REEL_API Tensor argmin(const Tensor& x, int axis, const ReduceOptions& options = {});

/// `x` summed down to `shape`, which must broadcast to the shape of `x`: the adjoint of `broadcast_to`.
REEL_API Tensor sum_to(const Tensor& x, const Shape& shape);

/// How many elements over `axes` are not zero, as int32.
REEL_API Tensor count_nonzero(const Tensor& x, const Axes& axes = Axes::all(),
                              const ReduceOptions& options = {});

}  // namespace reel
