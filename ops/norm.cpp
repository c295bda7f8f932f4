#include <reel/ops/norm.hpp>

#include <utility>

#include <reel/kernels/norm.hpp>
#include <reel/ops/cast.hpp>

#include "check.hpp"

namespace reel {
namespace {

using detail::cast_optional;
using detail::fail;

double checked_epsilon(std::string_view op, double epsilon) {
  if (!(epsilon >= 0)) fail(op, "epsilon is ", epsilon, "; expected 0 or more");
  return epsilon;
}

/// The specs of a tensor like `x [..., channels]` and of two with one value for each channel, as the inputs
/// from `first` on, called `roles`, must have.
std::array<TensorSpec, 3> infer_training(std::string_view op, Inputs inputs, int first,
                                         std::initializer_list<const char*> roles) {
  const Tensor& x = inputs[0];
  detail::check_min_rank(op, "x", x, 2);
  if (x.shape().slice(0, x.rank() - 1).product() == 0)
    fail(op, "x has shape ", x.shape(), ", which has no samples");
  const TensorSpec channels{{x.shape().back()}, detail::common_dtype(op, inputs, dtypes::floats)};
  for (const char* role : roles) {
    if (inputs.has(first)) detail::check_shape(op, role, inputs[first], channels.shape);
    ++first;
  }
  return {{{x.shape(), x.dtype()}, channels, channels}};
}

}  // namespace

TensorSpec kernels::BatchNorm::infer(Inputs inputs) {
  const Shape& shape = inputs[0].shape();
  const Shape& mean = inputs[1].shape();
  int i = 0;
  for (const char* role : {"mean", "variance", "scale", "offset"}) {
    if (++i > 2 && !inputs.has(i)) continue;
    const Shape& given = inputs[i].shape();
    if (given.size() != mean.size())
      fail(name, role, " has shape ", given, " and mean has shape ", mean, "; expected the same rank");
    if (!broadcasts_to(given, shape))
      fail(name, role, " has shape ", given, ", which does not broadcast to x of shape ", shape);
  }
  return {shape, detail::common_dtype(name, inputs, dtypes::floats)};
}

std::array<TensorSpec, 3> kernels::BatchNormTraining::infer(Inputs inputs) {
  return infer_training(name, inputs, 1, {"scale", "offset"});
}

std::array<TensorSpec, 3> kernels::BatchNormTrainingGrad::infer(Inputs inputs) {
  detail::check_shape(name, "dy", inputs[0], inputs[1].shape());
  if (!inputs.has(2) || !inputs.has(3)) fail(name, "mean and variance are required");
  return infer_training(name, inputs, 2, {"mean", "variance", "scale"});
}

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const BatchNormOptions& options) {
  constexpr std::string_view op = kernels::BatchNorm::name;
  const DType dtype = detail::real_dtype(op, {&x, &mean, &variance, &options.scale, &options.offset});
  return run(kernels::BatchNorm{checked_epsilon(op, options.epsilon)}, cast(x, dtype), cast(mean, dtype),
             cast(variance, dtype), cast_optional(options.scale, dtype),
             cast_optional(options.offset, dtype));
}

BatchNormResult batch_norm_training(const Tensor& x, const BatchNormOptions& options) {
  constexpr std::string_view op = kernels::BatchNormTraining::name;
  const DType dtype = detail::real_dtype(op, {&x, &options.scale, &options.offset});
  auto [y, mean, variance] =
      run(kernels::BatchNormTraining{checked_epsilon(op, options.epsilon)}, cast(x, dtype),
          cast_optional(options.scale, dtype), cast_optional(options.offset, dtype));
  return {std::move(y), std::move(mean), std::move(variance)};
}

}  // namespace reel
