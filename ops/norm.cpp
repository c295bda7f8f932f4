#include <reel/ops/norm.hpp>

#include <algorithm>
#include <utility>

#include <reel/kernels/layer_norm.hpp>
#include <reel/kernels/norm.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/pool.hpp>
#include <reel/ops/view.hpp>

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

/// The spec of a vector as long as the rows of the first input, which the inputs from `first` on must have.
TensorSpec infer_row(std::string_view op, Inputs inputs, int first) {
  detail::check_min_rank(op, "x", inputs[0], 1);
  const TensorSpec row{{inputs[0].shape().back()}, detail::common_dtype(op, inputs, dtypes::floats)};
  for (int i = first; i < inputs.size(); ++i) {
    if (inputs.has(i)) detail::check_shape(op, "a parameter", inputs[i], row.shape);
  }
  return row;
}

Tensor normalize_rows(std::string_view op, bool center, const Tensor& x, const LayerNormOptions& options) {
  const DType dtype = detail::real_dtype(op, {&x, &options.scale, &options.offset});
  const int axis = resolve_axis(options.axis, x.shape(), op);
  const bool merges = axis < x.rank() - 1;
  const auto parameter = [&](std::string_view role, const Tensor& given) {
    if (!given.defined()) return given;
    detail::check_shape(op, role, given, x.shape().slice(axis, x.rank()));
    return cast(merges ? flatten(given) : given, dtype);
  };
  const Tensor scale = parameter("scale", options.scale);
  const Tensor offset = parameter("offset", options.offset);
  const Tensor y = run(kernels::LayerNorm{checked_epsilon(op, options.epsilon), center},
                       cast(merges ? flatten(x, axis) : x, dtype), scale, offset);
  return merges ? reshape(y, x.shape()) : y;
}

}  // namespace

TensorSpec kernels::BatchNorm::infer(Inputs inputs) {
  const Shape& shape = inputs[0].shape();
  const Shape& mean = inputs[1].shape();
  int i = 0;
  for (const char* role : {"mean", "variance", "scale", "offset"}) {
    ++i;
    if (i > 2 && !inputs.has(i)) continue;
    const Shape& given = inputs[i].shape();
    if (given.size() != mean.size())
      fail(name, role, " has shape ", given, " and mean has shape ", mean, "; expected the same rank");
    if (!broadcasts_to(given, shape))
      fail(name, role, " has shape ", given, ", which does not broadcast to x of shape ", shape);
  }
  return {shape, detail::common_dtype(name, inputs, dtypes::floats)};
}

std::array<TensorSpec, 5> kernels::BatchNormTraining::infer(Inputs inputs) {
  const auto [y, mean, variance] = infer_training(name, inputs, 1, {"scale", "offset"});
  return {y, mean, variance, mean, variance};
}

std::array<TensorSpec, 3> kernels::BatchNormTrainingGrad::infer(Inputs inputs) {
  detail::check_shape(name, "dy", inputs[0], inputs[1].shape());
  if (!inputs.has(2) || !inputs.has(3) || !inputs.has(4) || !inputs.has(5))
    fail(name, "the statistics are required");
  return infer_training(name, inputs, 2, {"mean", "variance", "rest", "r", "scale"});
}

std::array<TensorSpec, 2> kernels::RunningStatistics::infer(Inputs inputs) {
  for (int i = 1; i < 4; ++i) detail::check_shape(name, "a statistic", inputs[i], inputs[0].shape());
  const TensorSpec spec{inputs[0].shape(), detail::common_dtype(name, inputs, dtypes::floats)};
  return {spec, spec};
}

TensorSpec kernels::LayerNorm::infer(Inputs inputs) {
  return {inputs[0].shape(), infer_row(name, inputs, 1).dtype};
}

std::array<TensorSpec, 3> kernels::LayerNormGrad::infer(Inputs inputs) {
  detail::check_shape(name, "dy", inputs[0], inputs[1].shape());
  const TensorSpec row = infer_row(name, inputs, 2);
  return {{{inputs[0].shape(), row.dtype}, row, row}};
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
  auto [y, mean, variance, rest, r] =
      run(kernels::BatchNormTraining{checked_epsilon(op, options.epsilon)}, cast(x, dtype),
          cast_optional(options.scale, dtype), cast_optional(options.offset, dtype));
  return {std::move(y), std::move(mean), std::move(variance)};
}

Tensor layer_norm(const Tensor& x, const LayerNormOptions& options) {
  return normalize_rows("layer_norm", true, x, options);
}

Tensor rms_norm(const Tensor& x, const LayerNormOptions& options) {
  return normalize_rows("rms_norm", false, x, options);
}

Tensor local_response_normalization(const Tensor& x, const LocalResponseOptions& options) {
  constexpr std::string_view op = "local_response_normalization";
  detail::check_min_rank(op, "x", x, 1);
  if (options.depth_radius < 0) fail(op, "depth_radius is ", options.depth_radius, "; expected 0 or more");
  Tensor real = detail::to_real(op, x);
  if (x.size() == 0) return real;
  const std::int64_t channels = x.shape().back();
  const std::int64_t radius = std::min(options.depth_radius, channels - 1);
  const std::int64_t window = 2 * radius + 1;
  // A pool slides along its first axis and is vectorized along its last, so the channels go first.
  const Tensor squares = pad(transpose(reshape(square(real), {-1, channels})), {{radius, radius}, {0, 0}});
  Tensor base = multiply_add(avg_pool1d(squares, window, {.strides = 1}),
                             options.alpha * static_cast<double>(window), options.bias);
  return real * reshape(transpose(pow(std::move(base), -options.beta)), x.shape());
}

}  // namespace reel
