#include <reel/nn/norm.hpp>

#include <utility>

#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/norm.hpp>

#include "layer_support.hpp"

namespace reel::nn {

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options)
    : running_mean(zeros({positive("BatchNorm", "channels", channels)}), {.trainable = false}),
      running_var(ones({channels}), {.trainable = false}),
      options_(options),
      batches_(zeros({}, {.dtype = DType::int32})) {
  if (!(options.momentum >= 0 && options.momentum <= 1))
    detail::fail("BatchNorm", "momentum is ", options.momentum, "; expected 0 to 1");
  if (!options.affine) return;
  weight = Parameter({channels}, init::constant(1));
  bias = Parameter({channels}, init::constant(0));
}

Tensor BatchNorm::forward(const Tensor& x, Mode mode) const {
  const std::int64_t channels = running_mean.shape()[0];
  check_last_axis("BatchNorm", x, channels);
  const reel::BatchNormOptions options{weight, bias, options_.epsilon};
  if (mode == inference) return batch_norm(x, running_mean, running_var, options);

  const std::int64_t samples = x.size() / channels;
  if (samples < 2)
    detail::fail("BatchNorm", "the input has shape ", x.shape(),
                 "; training needs at least two values for each channel");
  BatchNormResult result = batch_norm_training(x, options);
  const auto blend = [&](const Variable& running, const Tensor& batch, double correction) {
    running.update([&](Tensor& value) {
      value = multiply_add(value, 1 - options_.momentum,
                           cast(batch, value.dtype()) * (options_.momentum * correction));
    });
  };
  blend(running_mean, result.mean, 1);
  blend(running_var, result.variance, static_cast<double>(samples) / static_cast<double>(samples - 1));
  batches_.update([](Tensor& count) { count += 1; });
  return std::move(result.y);
}

void BatchNorm::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
  visit.buffer("running_mean", running_mean);
  visit.buffer("running_var", running_var);
  visit.buffer("num_batches_tracked", batches_, DType::int64);
}

LayerNorm::LayerNorm(const Shape& shape, const LayerNormOptions& options)
    : shape_(shape), epsilon_(options.epsilon) {
  positive("LayerNorm", "the number of axes", shape.size());
  for (const std::int64_t size : shape) positive("LayerNorm", "a size", size);
  if (options.affine) weight = Parameter(shape, init::constant(1));
  if (options.affine && options.bias) bias = Parameter(shape, init::constant(0));
}

Tensor LayerNorm::forward(const Tensor& x) const {
  if (x.rank() < shape_.size() || x.shape().slice(x.rank() - shape_.size(), x.rank()) != shape_) {
    detail::fail("LayerNorm", "the input has shape ", x.shape(), "; expected it to end in ", shape_);
  }
  return layer_norm(x, {weight, bias, epsilon_, -shape_.size()});
}

void LayerNorm::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

}  // namespace reel::nn
