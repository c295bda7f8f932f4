#include <reel/nn/norm.hpp>

#include <limits>
#include <tuple>
#include <utility>

#include <reel/kernels/channel_norm.hpp>
#include <reel/kernels/norm.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/norm.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

Shape checked_axes(std::string_view layer, const Shape& shape) {
  positive(layer, "the number of axes", shape.size());
  for (const std::int64_t size : shape) positive(layer, "a size", size);
  return shape;
}

void check_last_axes(std::string_view layer, const Tensor& x, const Shape& shape) {
  if (x.rank() < shape.size() || x.shape().slice(x.rank() - shape.size(), x.rank()) != shape)
    detail::fail(layer, "the input has shape ", x.shape(), "; expected it to end in ", shape);
}

}  // namespace

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options)
    : running_mean(zeros({positive("BatchNorm", "channels", channels)}), {.trainable = false}),
      running_var(ones({channels}), {.trainable = false}),
      options_(options),
      batches_(zeros({}, {.dtype = DType::int32})) {
  share("BatchNorm", "momentum", options.momentum);
  if (!options.affine) return;
  weight = Parameter({channels}, init::constant(1));
  bias = Parameter({channels}, init::constant(0));
}

Tensor BatchNorm::forward(const Tensor& x, Mode mode) const { return activated(x, mode, {}); }

Tensor BatchNorm::activated(const Tensor& x, Mode mode, const Activation& activation) const {
  const std::int64_t channels = running_mean.shape()[0];
  check_last_axis("BatchNorm", x, channels);
  const reel::BatchNormOptions options{weight, bias, options_.epsilon};
  if (mode == inference) return activate(batch_norm(x, running_mean, running_var, options), activation);

  const std::int64_t samples = x.size() / channels;
  if (samples < 2)
    detail::fail("BatchNorm", "the input has shape ", x.shape(),
                 "; training needs at least two values for each channel");
  BatchNormResult result = detail::normalize_channels(x, options, 0, activation);
  const kernels::RunningStatistics blend{options_.momentum,
                                         static_cast<double>(samples) / static_cast<double>(samples - 1)};
  running_mean.update([&](Tensor& mean) {
    running_var.update([&](Tensor& variance) {
      std::tie(mean, variance) = std::tuple_cat(
          run(blend, mean, variance, cast(result.mean, mean.dtype()), cast(result.variance, mean.dtype())));
    });
  });
  batches_.update([](Tensor& count) { count += 1; });
  return std::move(result.y);
}

void BatchNorm::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
  visit.buffer("running_mean", running_mean);
  visit.buffer("running_var", running_var);
  // No result depends on it, and many published weights lack it.
  visit.buffer("num_batches_tracked", batches_, {.stored_as = DType::int64, .required = false});
}

LayerNorm::LayerNorm(const Shape& shape, const LayerNormOptions& options)
    : shape_(checked_axes("LayerNorm", shape)), epsilon_(options.epsilon) {
  if (options.affine) weight = Parameter(shape, init::constant(1));
  if (options.affine && options.bias) bias = Parameter(shape, init::constant(0));
}

Tensor LayerNorm::forward(const Tensor& x) const {
  check_last_axes("LayerNorm", x, shape_);
  return layer_norm(x, {weight, bias, epsilon_, -shape_.size()});
}

void LayerNorm::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

RmsNorm::RmsNorm(const Shape& shape, const RmsNormOptions& options)
    : shape_(checked_axes("RmsNorm", shape)), epsilon_(options.epsilon) {
  if (options.affine) weight = Parameter(shape, init::constant(1));
}

Tensor RmsNorm::forward(const Tensor& x) const {
  check_last_axes("RmsNorm", x, shape_);
  const double gap = x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
  return rms_norm(x, {weight, {}, epsilon_.value_or(gap), -shape_.size()});
}

void RmsNorm::members(Visitor& visit) { visit("weight", weight); }

GroupNorm::GroupNorm(std::int64_t groups, std::int64_t channels, const GroupNormOptions& options)
    : groups_(positive("GroupNorm", "groups", groups)),
      channels_(positive("GroupNorm", "channels", channels)),
      epsilon_(options.epsilon) {
  if (channels % groups != 0)
    detail::fail("GroupNorm", groups, " groups do not divide ", channels, " channels");
  if (!options.affine) return;
  weight = Parameter({channels}, init::constant(1));
  bias = Parameter({channels}, init::constant(0));
}

Tensor GroupNorm::forward(const Tensor& x) const { return activated(x, inference, {}); }

Tensor GroupNorm::activated(const Tensor& x, Mode /*mode*/, const Activation& activation) const {
  if (x.rank() < 2 || x.shape().back() != channels_)
    detail::fail("GroupNorm", "the input has shape ", x.shape(), "; expected [batch, ..., ", channels_, "]");
  return detail::normalize_channels(x, {weight, bias, epsilon_}, groups_, activation).y;
}

void GroupNorm::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

}  // namespace reel::nn
