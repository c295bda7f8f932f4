#include <reel/ops/conv.hpp>

#include <algorithm>
#include <limits>
#include <utility>

#include <reel/kernels/conv.hpp>
#include <reel/kernels/epilogue.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/view.hpp>

#include "activation.hpp"
#include "check.hpp"
#include "window.hpp"

namespace reel {
namespace {

using detail::check_shape;
using detail::fail;
using detail::ImageLayout;

void check_filter_rank(std::string_view op, const Shape& filter, int rank) {
  if (filter.size() != rank + 2)
    fail(op, "the filter has shape ", filter, "; expected ", rank, " spatial sizes, then two of channels");
}

/// The number of spatial axes of a filter.
int spatial_rank(std::string_view op, const Shape& filter) {
  if (filter.size() < 3 || filter.size() > 5)
    fail(op, "the filter has shape ", filter, "; expected 1 to 3 spatial sizes, then two of channels");
  return filter.size() - 2;
}

detail::WindowRequest window_of(const Shape& filter, const ConvOptions& options) {
  return {filter.slice(0, filter.size() - 2), options.strides, options.dilations, options.padding,
          options.rounding};
}

/// `input` is `[batch, spatial..., channels]`.
kernels::ConvGeometry plan_conv(std::string_view op, const Shape& input, const Shape& filter,
                                const ConvOptions& options) {
  const int rank = input.size() - 2;
  check_filter_rank(op, filter, rank);
  if (options.groups < 1 || input.back() % options.groups != 0 || filter.back() % options.groups != 0) {
    fail(op, "groups is ", options.groups, "; expected a divisor of the ", input.back(), " input and ",
         filter.back(), " output channels");
  }
  if (input.back() / options.groups != filter[rank]) {
    fail(op, "the input has ", input.back() / options.groups, " channels",
         options.groups > 1 ? " in each group" : "", ", but a filter of shape ", filter, " takes ",
         filter[rank]);
  }
  return {detail::plan_window(op, input, window_of(filter, options)), input.back(), filter.back(),
          options.groups};
}

/// Adds `bias` to `y`, a kernel's result, and applies `activation`, both of which are in the caller's layout.
/// That happens before `y` becomes a view, so that its buffer serves.
Tensor finish(std::string_view op, const ImageLayout& layout, Tensor y, const Tensor& bias,
              const Activation& activation) {
  const auto align = [&](std::string_view role, const Tensor& operand) {
    if (!operand.defined() || operand.rank() < 2) return operand;
    const Shape result = layout.to_caller(y.shape());
    detail::check_broadcasts(op, role, operand, result);
    return layout.to_kernel(
        reshape(operand, Dims::filled(result.size() - operand.rank(), 1).concat(operand.shape())));
  };
  const Tensor offsets = align("a bias", bias);
  const Tensor slopes = align("a prelu weight", activation.weights());
  return layout.to_caller(detail::finish_product(op, std::move(y), offsets,
                                                 slopes.defined() ? Activation::prelu(slopes) : activation));
}

Tensor conv(std::string_view op, int rank, const Tensor& x, const Tensor& filter,
            const ConvOptions& options) {
  const DType dtype = detail::real_dtype(op, {&x, &filter, &options.bias});
  const ImageLayout layout(op, x.shape(), rank, options.format);
  const Tensor input = layout.to_kernel(cast(x, dtype));
  const kernels::Conv kernel{plan_conv(op, input.shape(), filter.shape(), options), current_precision()};
  const Tensor bias = detail::cast_optional(options.bias, dtype);
  const bool fused = !bias.defined() || bias.shape() == Shape{kernel.geometry.out_channels};
  if (const auto epilogue = kernels::Epilogue::of(options.activation); epilogue && fused)
    return layout.to_caller(run(kernels::ActivatedConv{kernel, *epilogue}, input, cast(filter, dtype), bias));
  return finish(op, layout, run(kernel, input, cast(filter, dtype), fused ? bias : Tensor()),
                fused ? Tensor() : bias, options.activation);
}

/// A convolution with one group for each channel.
Tensor depthwise_conv(std::string_view op, int rank, const Tensor& x, const Tensor& filter,
                      ConvOptions options) {
  const std::int64_t channels = ImageLayout(op, x.shape(), rank, options.format).to_kernel(x.shape()).back();
  const Shape& shape = filter.shape();
  check_filter_rank(op, shape, rank);
  if (options.groups != 1)
    fail(op, "groups is ", options.groups, "; leave it at 1, since each channel is a group");
  if (shape[rank] != channels)
    fail(op, "the input has ", channels, " channels, but a filter of shape ", shape, " takes ", shape[rank]);
  options.groups = std::max<std::int64_t>(channels, 1);
  const Shape grouped = shape.slice(0, rank).concat({channels / options.groups, channels * shape.back()});
  return conv(op, rank, x, reshape(filter, grouped), options);
}

Tensor separable_conv(std::string_view op, int rank, const Tensor& x, const Tensor& depthwise,
                      const Tensor& pointwise, const ConvOptions& options) {
  check_filter_rank(op, depthwise.shape(), rank);
  check_filter_rank(op, pointwise.shape(), rank);
  check_shape(op, "the pointwise filter", pointwise,
              Dims::filled(rank, 1).concat({depthwise.shape(-2) * depthwise.shape(-1), pointwise.shape(-1)}));
  ConvOptions spatial = options;
  spatial.bias = {};
  spatial.activation = {};
  return conv(op, rank, depthwise_conv(op, rank, x, depthwise, std::move(spatial)), pointwise,
              {.bias = options.bias, .format = options.format, .activation = options.activation});
}

Tensor conv_transpose(std::string_view op, int rank, const Tensor& x, const Tensor& filter,
                      const ConvTransposeOptions& options) {
  const DType dtype = detail::real_dtype(op, {&x, &filter, &options.bias});
  const ImageLayout layout(op, x.shape(), rank, options.format);
  const Tensor input = layout.to_kernel(cast(x, dtype));
  const std::int64_t channels = input.shape().back();
  check_filter_rank(op, filter.shape(), rank);
  if (filter.shape().back() != channels)
    fail(op, "the input has ", channels, " channels, but a filter of shape ", filter.shape(), " takes ",
         filter.shape().back());
  if (options.groups < 1 || options.groups > std::numeric_limits<std::int32_t>::max() ||
      channels % options.groups != 0)
    fail(op, "groups is ", options.groups, "; expected a divisor of the ", channels, " input channels");

  const ConvOptions forward{options.strides, options.padding, options.dilations, options.groups, {},
                            options.rounding};
  const Dims size =
      detail::transposed_size(op, input.shape(), window_of(filter.shape(), forward), options.output_size);
  const Shape result = Dims(input.shape(0)).concat(size).concat(filter.shape(rank) * options.groups);
  const kernels::ConvGradInput kernel{plan_conv(op, result, filter.shape(), forward), current_precision()};
  if (kernel.geometry.output_shape() != input.shape()) {
    fail(op, "output_size ", size, " belongs to an input of size ",
         kernel.geometry.window.dims(&kernels::WindowAxis::output), ", but the input has size ",
         input.shape().slice(1, rank + 1));
  }
  return finish(op, layout, run(kernel, input, cast(filter, dtype)), options.bias, options.activation);
}

/// The convolution of `input` with `filter` that `dy` flows into.
kernels::ConvGeometry plan_gradient(std::string_view op, const ImageLayout& layout, const Shape& input,
                                    const Shape& filter, const Tensor& dy, const ConvOptions& options) {
  if (options.activation.kind() != Activation::Kind::none)
    fail(op, "the options have an activation; pass dy through its gradient first");
  for (const Shape& shape : {input, filter}) {
    if (std::ranges::any_of(shape, [](std::int64_t size) {
          return size < 0 || size > std::numeric_limits<std::int32_t>::max();
        }))
      fail(op, "shape ", shape, " has a size that is negative or too large");
  }
  const kernels::ConvGeometry geometry = plan_conv(op, layout.to_kernel(input), filter, options);
  check_shape(op, "dy", dy, layout.to_caller(geometry.output_shape()));
  return geometry;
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

Tensor depthwise_conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return depthwise_conv("depthwise_conv1d", 1, x, filter, options);
}

Tensor depthwise_conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return depthwise_conv("depthwise_conv2d", 2, x, filter, options);
}

Tensor depthwise_conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options) {
  return depthwise_conv("depthwise_conv3d", 3, x, filter, options);
}

Tensor separable_conv1d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                        const ConvOptions& options) {
  return separable_conv("separable_conv1d", 1, x, depthwise, pointwise, options);
}

Tensor separable_conv2d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                        const ConvOptions& options) {
  return separable_conv("separable_conv2d", 2, x, depthwise, pointwise, options);
}

Tensor separable_conv3d(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise,
                        const ConvOptions& options) {
  return separable_conv("separable_conv3d", 3, x, depthwise, pointwise, options);
}

Tensor conv1d_transpose(const Tensor& x, const Tensor& filter, const ConvTransposeOptions& options) {
  return conv_transpose("conv1d_transpose", 1, x, filter, options);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& filter, const ConvTransposeOptions& options) {
  return conv_transpose("conv2d_transpose", 2, x, filter, options);
}

Tensor conv3d_transpose(const Tensor& x, const Tensor& filter, const ConvTransposeOptions& options) {
  return conv_transpose("conv3d_transpose", 3, x, filter, options);
}

Tensor conv_grad_input(const Tensor& dy, const Tensor& filter, const Shape& input,
                       const ConvOptions& options) {
  constexpr std::string_view op = kernels::ConvGradInput::name;
  const DType dtype = detail::real_dtype(op, {&dy, &filter});
  const ImageLayout layout(op, input, spatial_rank(op, filter.shape()), options.format);
  const kernels::ConvGradInput kernel{plan_gradient(op, layout, input, filter.shape(), dy, options),
                                      current_precision()};
  return layout.to_caller(run(kernel, layout.to_kernel(cast(dy, dtype)), cast(filter, dtype)));
}

Tensor conv_grad_filter(const Tensor& x, const Tensor& dy, const Shape& filter, const ConvOptions& options) {
  constexpr std::string_view op = kernels::ConvGradFilter::name;
  const DType dtype = detail::real_dtype(op, {&x, &dy});
  const ImageLayout layout(op, x.shape(), spatial_rank(op, filter), options.format);
  const kernels::ConvGradFilter kernel{plan_gradient(op, layout, x.shape(), filter, dy, options),
                                       current_precision()};
  return run(kernel, layout.to_kernel(cast(x, dtype)), layout.to_kernel(cast(dy, dtype)));
}

}  // namespace reel
