#include <reel/ops/softmax.hpp>

#include <reel/kernels/softmax.hpp>
#include <reel/ops/view.hpp>

#include "check.hpp"

namespace reel {
namespace {

Tensor along(std::string_view op, const kernels::Softmax& kernel, const Tensor& x, int axis) {
  const int resolved = resolve_axis(axis, x.shape(), op);
  return moveaxis(run(kernel, moveaxis(detail::to_real(op, x), resolved, -1)), -1, resolved);
}

}  // namespace

TensorSpec kernels::Softmax::infer(Inputs inputs) {
  detail::check_min_rank(name, "x", inputs[0], 1);
  return {inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

TensorSpec kernels::SoftmaxGrad::infer(Inputs inputs) {
  detail::check_shape(name, "dy", inputs[0], inputs[1].shape());
  return Softmax::infer(inputs);
}

std::array<TensorSpec, 2> kernels::CrossEntropy::infer(Inputs inputs) {
  const Tensor& logits = inputs[0];
  detail::check_min_rank(name, "logits", logits, 1);
  detail::check_dtype(name, "logits", logits, dtypes::floats);
  detail::check_dtype(name, "labels", inputs[1], dtypes::indices);
  if (logits.shape().back() == 0) detail::fail(name, "logits of shape ", logits.shape(), " have no classes");
  const Shape rows = logits.shape().slice(0, logits.rank() - 1);
  if (inputs[1].shape() != rows) {
    detail::fail(name, "labels have shape ", inputs[1].shape(), "; expected ", rows,
                 ", one for each row of logits of shape ", logits.shape());
  }
  return {{{rows, logits.dtype()}, {logits.shape(), logits.dtype()}}};
}

Tensor softmax(const Tensor& x, int axis) { return along("softmax", {.log = false}, x, axis); }

Tensor log_softmax(const Tensor& x, int axis) { return along("log_softmax", {.log = true}, x, axis); }

Tensor sparse_softmax_cross_entropy(const Tensor& logits, const Tensor& labels) {
  return run(kernels::CrossEntropy{}, detail::to_real(kernels::CrossEntropy::name, logits), labels)[0];
}

}  // namespace reel
