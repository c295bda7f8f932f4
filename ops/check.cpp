#include "check.hpp"

#include <utility>

#include <reel/default_float.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>

namespace reel::detail {

void check_dtype(std::string_view op, std::string_view role, const Tensor& tensor, DTypeSet allowed) {
  if (!allowed.contains(tensor.dtype())) fail(op, role, " is ", tensor.dtype(), "; expected ", allowed);
}

void check_shape(std::string_view op, std::string_view role, const Tensor& tensor, const Shape& expected) {
  if (tensor.shape() != expected) fail(op, role, " has shape ", tensor.shape(), "; expected ", expected);
}

void check_min_rank(std::string_view op, std::string_view role, const Tensor& tensor, int rank) {
  if (tensor.rank() < rank)
    fail(op, role, " has shape ", tensor.shape(), "; expected rank ", rank, " or more");
}

void check_one_device(std::string_view op, const Tensor& a, const Tensor& b) {
  if (a.device() != b.device()) {
    fail(op, "the operands are on different devices, ", a.device().name(), " and ", b.device().name(),
         "; move one with to()");
  }
}

DType common_dtype(std::string_view op, Inputs inputs, DTypeSet allowed) {
  const DType dtype = inputs[0].dtype();
  check_dtype(op, "the input", inputs[0], allowed);
  for (int i = 1; i < inputs.size(); ++i) {
    if (inputs.has(i) && inputs[i].dtype() != dtype) {
      fail(op, "the inputs are ", dtype, " and ", inputs[i].dtype(), "; expected one dtype");
    }
  }
  return dtype;
}

DType real_dtype(std::string_view op, std::initializer_list<const Tensor*> tensors) {
  DType dtype = DType::boolean;
  for (const Tensor* tensor : tensors) {
    if (tensor->defined()) dtype = promote_types(dtype, tensor->dtype(), op);
  }
  if (dtypes::complexes.contains(dtype)) fail(op, "an input is ", dtype, "; expected real numbers");
  return dtypes::floats.contains(dtype) ? dtype : default_float();
}

Tensor to_real(std::string_view op, const Tensor& tensor) { return cast(tensor, real_dtype(op, {&tensor})); }

Tensor cast_optional(const Tensor& tensor, DType dtype) {
  return tensor.defined() ? cast(tensor, dtype) : Tensor();
}

Tensor add_bias(std::string_view op, Tensor y, Tensor bias) {
  if (!broadcasts_to(bias.shape(), y.shape())) {
    fail(op, "a bias of shape ", bias.shape(), " does not broadcast to the result's shape ", y.shape());
  }
  return std::move(y) + std::move(bias);
}

}  // namespace reel::detail
