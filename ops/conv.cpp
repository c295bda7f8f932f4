#include <reel/ops/conv.hpp>

#include <utility>

#include <reel/kernels/conv.hpp>
#include <reel/ops/cast.hpp>

#include "check.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::check_shape;
using detail::fail;

/// `input` is `[batch, spatial..., channels]`.
kernels::ConvGeometry plan_conv(std::string_view op, const Shape& input, const Shape& filter,
                                const ConvOptions& options) {
  const int rank = input.size() - 2;
  if (filter.size() != rank + 2) {
    fail(op, "the filter has shape ", filter, "; expected ", rank,
         " spatial sizes, then input and output channels");
  }
  if (options.groups < 1 || input.back() % options.groups != 0 || filter.back() % options.groups != 0) {
    fail(op, "groups is ", options.groups, "; expected a divisor of the ", input.back(), " input and ",
         filter.back(), " output channels");
  }
  if (input.back() / options.groups != filter[rank]) {
    fail(op, "the input has ", input.back() / options.groups, " channels",
         options.groups > 1 ? " in each group" : "", ", but a filter of shape ", filter, " takes ",
         filter[rank]);
  }
  return {detail::plan_window(
              op, input,
              {filter.slice(0, rank), options.strides, options.dilations, options.padding, options.rounding}),
          input.back(), filter.back(), options.groups};
}

Tensor conv(std::string_view op, int rank, const Tensor& x, const Tensor& filter,
            const ConvOptions& options) {
  const DType dtype = detail::real_dtype(op, {&x, &filter, &options.bias});
  const detail::ImageLayout layout(op, x.shape(), rank, options.format);
  const Tensor input = layout.to_kernel(cast(x, dtype));
  const kernels::Conv kernel{plan_conv(op, input.shape(), filter.shape(), options)};
  const Tensor bias = detail::cast_optional(options.bias, dtype);
  const bool fused = bias.defined() && bias.shape() == Shape{kernel.geometry.out_channels};
  Tensor y = layout.to_caller(run(kernel, input, cast(filter, dtype), fused ? bias : Tensor()));
  return bias.defined() && !fused ? detail::add_bias(op, std::move(y), bias) : y;
}

}  // namespace

TensorSpec kernels::Conv::infer(Inputs inputs) const {
  check_shape(name, "x", inputs[0], geometry.input_shape());
  check_shape(name, "the filter", inputs[1], geometry.filter_shape());
  if (inputs.has(2)) check_shape(name, "the bias", inputs[2], {geometry.out_channels});
  return {geometry.output_shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

TensorSpec kernels::ConvGradInput::infer(Inputs inputs) const {
  check_shape(name, "dy", inputs[0], geometry.output_shape());
  check_shape(name, "the filter", inputs[1], geometry.filter_shape());
  return {geometry.input_shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

TensorSpec kernels::ConvGradFilter::infer(Inputs inputs) const {
  check_shape(name, "x", inputs[0], geometry.input_shape());
  check_shape(name, "dy", inputs[1], geometry.output_shape());
  return {geometry.filter_shape(), detail::common_dtype(name, inputs, dtypes::floats)};
}

Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return conv("conv1d", 1, x, filter, options);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return conv("conv2d", 2, x, filter, options);
}

Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return conv("conv3d", 3, x, filter, options);
}

}  // namespace reel
