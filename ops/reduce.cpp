#include <reel/ops/reduce.hpp>

#include <limits>
#include <type_traits>
#include <utility>

#include <reel/kernels/reduce.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"
#include "to_number.hpp"

namespace reel {
namespace {

using detail::to_number;
using kernels::ReducedAxes;

ReducedAxes reduced(std::string_view op, const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  ReducedAxes result{0, options.keep_dims};
  for (const std::int64_t axis : axes.resolve(x.shape(), op))
    result.mask |= 1U << static_cast<unsigned>(axis);
  return result;
}

TensorSpec infer_reduction(std::string_view op, const ReducedAxes& axes, Inputs inputs) {
  return {axes.result(inputs[0].shape()), detail::common_dtype(op, inputs, dtypes::wide_numbers)};
}

template <class K>
TensorSpec infer_index(const K& kernel, Inputs inputs) {
  const Shape& shape = inputs[0].shape();
  const int axis = resolve_axis(kernel.axis, shape, K::name);
  detail::check_dtype(K::name, "x", inputs[0], dtypes::wide_numbers);
  if (shape[axis] == 0) detail::fail(K::name, "axis ", axis, " of shape ", shape, " is empty");
  if (shape[axis] > std::numeric_limits<std::int32_t>::max()) {
    detail::fail(K::name, "axis ", axis, " of shape ", shape, " is too long for int32 indices");
  }
  return {ReducedAxes{1U << static_cast<unsigned>(axis), kernel.keep_dims}.result(shape), DType::int32};
}

/// Whether all are true, for `Min`, or any, for `Max`.
template <class K>
Tensor truth(std::string_view op, const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const ReducedAxes over = reduced(op, x, axes, options);
  const Tensor bools = cast(x, DType::boolean);
  const std::int64_t count = over.count(x.shape());
  if (!std::in_range<std::int32_t>(count)) return run(K{over}, cast(bools, DType::int32)) > 0;
  return run(kernels::Sum{over}, bools) >= (std::is_same_v<K, kernels::Min> ? count : 1);
}

template <class K>
Tensor extreme(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  if (x.dtype() == DType::boolean) return truth<K>(K::name, x, axes, options);
  return run(K{reduced(K::name, x, axes, options)}, to_number(K::name, x));
}

template <class K>
Tensor index_of_extreme(const Tensor& x, int axis, const ReduceOptions& options) {
  return run(K{resolve_axis(axis, x.shape(), K::name), options.keep_dims}, to_number(K::name, x));
}

}  // namespace

Shape ReducedAxes::result(const Shape& shape) const {
  Shape result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!contains(axis) || keep_dims) result.push_back(contains(axis) ? 1 : shape[axis]);
  }
  return result;
}

std::int64_t ReducedAxes::count(const Shape& shape) const {
  std::int64_t count = 1;
  for (int axis = 0; axis < shape.size(); ++axis) count *= contains(axis) ? shape[axis] : 1;
  return count;
}

TensorSpec kernels::Sum::infer(Inputs inputs) const {
  if (inputs[0].dtype() == DType::boolean) return {axes.result(inputs[0].shape()), DType::int32};
  return infer_reduction(name, axes, inputs);
}

TensorSpec kernels::Prod::infer(Inputs inputs) const { return infer_reduction(name, axes, inputs); }

TensorSpec kernels::Max::infer(Inputs inputs) const { return infer_reduction(name, axes, inputs); }

TensorSpec kernels::Min::infer(Inputs inputs) const { return infer_reduction(name, axes, inputs); }

TensorSpec kernels::ArgMax::infer(Inputs inputs) const { return infer_index(*this, inputs); }

TensorSpec kernels::ArgMin::infer(Inputs inputs) const { return infer_index(*this, inputs); }

Tensor sum(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  if (dtypes::complexes.contains(x.dtype()))
    return complex(sum(real(x), axes, options), sum(imag(x), axes, options), x.dtype());
  return run(kernels::Sum{reduced("sum", x, axes, options)},
             x.dtype() == DType::boolean ? x : to_number("sum", x));
}

Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  if (dtypes::complexes.contains(x.dtype()))
    return complex(mean(real(x), axes, options), mean(imag(x), axes, options), x.dtype());
  const ReducedAxes over = reduced("mean", x, axes, options);
  return run(kernels::Sum{over, static_cast<double>(over.count(x.shape()))}, detail::to_real("mean", x));
}

Tensor prod(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return run(kernels::Prod{reduced("prod", x, axes, options)}, to_number("prod", x));
}

Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme<kernels::Max>(x, axes, options);
}

Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return extreme<kernels::Min>(x, axes, options);
}

Tensor all(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return truth<kernels::Min>("all", x, axes, options);
}

Tensor any(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return truth<kernels::Max>("any", x, axes, options);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  const ReducedAxes over = reduced("logsumexp", x, axes, options);
  const Tensor real = detail::to_real("logsumexp", x);
  // The result does not depend on the shift, so it is a constant. Where it is infinite, it is the result.
  const Tensor shift = max(stop_gradient(real), axes, {.keep_dims = true});
  Tensor total = run(kernels::Sum{over}, exp(where(isinf(shift), 0, real - shift)));
  return log(std::move(total)) + reshape(shift, over.result(x.shape()));
}

Tensor argmax(const Tensor& x, int axis, const ReduceOptions& options) {
  return index_of_extreme<kernels::ArgMax>(x, axis, options);
}

Tensor argmin(const Tensor& x, int axis, const ReduceOptions& options) {
  return index_of_extreme<kernels::ArgMin>(x, axis, options);
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (!broadcasts_to(shape, x.shape()))
    detail::fail("sum_to", "shape ", shape, " does not broadcast to ", x.shape());
  const int extra = x.rank() - shape.size();
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis < extra || shape[axis - extra] != x.shape()[axis]) axes.push_back(axis);
  }
  if (x.size() == shape.product()) return reshape(x, shape);
  const Tensor y = sum(x, axes, {.keep_dims = extra == 0});
  return y.shape() == shape ? y : reshape(y, shape);
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return run(kernels::Sum{reduced("count_nonzero", x, axes, options)}, cast(x, DType::boolean));
}

}  // namespace reel
