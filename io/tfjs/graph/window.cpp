// Convolutions, pools and their gradients.

#include <array>

#include <reel/ops/conv.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/dilation.hpp>
#include <reel/ops/pool.hpp>
#include <reel/ops/view.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

/// TensorFlow's lists have entries for the batch and the channels too, which must be `neutral`.
Dims spatial(const Node& n, std::string_view name, const Dims& values, std::int64_t neutral = 1) {
  if (values.size() < 3) return values;
  if (values[0] != neutral || (n.channels_first() ? values[1] : values.back()) != neutral)
    throw Unsupported{std::string(name) + " across the batch or the channels"};
  return n.channels_first() ? values.slice(2, values.size()) : values.slice(1, values.size() - 1);
}

Dims spatial(const Node& n, const Field& list) { return spatial(n, list.name(), list.dims(1)); }

Padding padding(const Node& n) {
  const std::string kind = n.text("padding", "");
  if (!same_word(kind, "explicit"))
    return choose<Padding>("padding", kind, {{"same", Padding::same()}, {"valid", Padding::valid()}});
  std::array<Dims, 2> sides;
  std::size_t i = 0;
  for (const Field& amount : n["explicit_paddings"].items()) sides[i++ % 2].push_back(amount.integer());
  return Padding::asymmetric(spatial(n, "padding", sides[0], 0), spatial(n, "padding", sides[1], 0));
}

ConvOptions window(const Node& n) {
  if (const std::string format = n.text("filter_format", "HWIO"); format != "HWIO")
    throw Unsupported{"filter_format " + format};
  return {.strides = spatial(n, n["strides"].otherwise(n["stride"])),
          .padding = padding(n),
          .dilations = spatial(n, n["dilations"].otherwise(n["rates"]).otherwise(n["dilation"])),
          .format = n.channels_first() ? DataFormat::channels_first : DataFormat::channels_last};
}

/// `options` with the groups that the channels of `input` and `filter` imply.
ConvOptions grouped(ConvOptions options, const Shape& input, const Shape& filter) {
  if (input.size() != filter.size() || input.size() < 3) return options;
  const std::int64_t channels = options.format == DataFormat::channels_first ? input[1] : input.back();
  const std::int64_t in_group = filter[filter.size() - 2];
  if (in_group > 0 && channels > in_group && channels % in_group == 0) options.groups = channels / in_group;
  return options;
}

using ConvolutionOp = Tensor (*)(const Tensor&, const Tensor&, const ConvOptions&);

Function convolve_with(const Node& n, ConvolutionOp op) {
  return [op, prepared = window(n), epilogue = Epilogue(n)](Call& c) {
    ConvOptions options = op == depthwise_conv2d ? prepared : grouped(prepared, c[0].shape(), c[1].shape());
    options.bias = epilogue.bias(c);
    options.activation = epilogue.activation(c);
    return Tensors{op(c[0], c[1], options)};
  };
}

template <ConvolutionOp op>
Function convolve(const Node& n) {
  return convolve_with(n, op);
}

/// A depthwise filter is that of a convolution with a group for each channel.
template <bool depthwise>
Shape as_grouped(const Shape& filter) {
  return depthwise && filter.size() == 4 ? Shape(filter[0], filter[1], 1, filter[2] * filter[3]) : filter;
}

template <bool depthwise>
Function input_grad(const Node& n) {
  return [options = window(n)](Call& c) {
    const Shape input = dims_in(c[0]);
    const Tensor filter = reshape(c[1], as_grouped<depthwise>(c[1].shape()));
    return Tensors{conv_grad_input(c[2], filter, input, grouped(options, input, filter.shape()))};
  };
}

template <bool depthwise>
Function filter_grad(const Node& n) {
  return [options = window(n)](Call& c) {
    const Shape shape = dims_in(c[1]);
    const Shape filter = as_grouped<depthwise>(shape);
    return Tensors{
        reshape(conv_grad_filter(c[0], c[2], filter, grouped(options, c[0].shape(), filter)), shape)};
  };
}

PoolOptions pool_options(const Node& n) {
  const ConvOptions options = window(n);
  if (options.dilations.product() != 1) throw Unsupported{"a pool with dilations"};
  return {.strides = options.strides, .padding = options.padding, .format = options.format};
}

using Pool = Tensor (*)(const Tensor&, const Dims&, const PoolOptions&);

/// A pool, with the node's attributes.
auto pool_with(const Node& n, Pool op) {
  return [op, size = spatial(n, "ksize", n["ksize"].dims()), options = pool_options(n)](const Tensor& x) {
    return op(x, size, options);
  };
}

template <Pool op>
Function pool(const Node& n) {
  return [f = pool_with(n, op)](Call& c) { return Tensors{f(c[0])}; };
}

template <Pool op>
Function max_pool_grad(const Node& n) {
  return [f = pool_with(n, op)](Call& c) { return Tensors{backward(c[0], c[2], f)}; };
}

template <Pool op>
Function average_pool_grad(const Node& n) {
  return [f = pool_with(n, op)](Call& c) { return Tensors{backward(zeros(dims_in(c[0])), c[1], f)}; };
}

Function max_pool_with_argmax(const Node& n) {
  const ArgmaxScope scope = n["include_batch_in_index"].flag() ? ArgmaxScope::batch : ArgmaxScope::image;
  return [scope, size = spatial(n, "ksize", n["ksize"].dims()), options = pool_options(n)](Call& c) {
    const MaxPoolResult result = max_pool2d_with_argmax(c[0], size, options, scope);
    return Tensors{result.values, result.indices};
  };
}

DilationOptions dilation_options(const Node& n) {
  const ConvOptions options = window(n);
  return {options.strides, options.padding, options.dilations};
}

Function dilate(const Node& n) {
  return [options = dilation_options(n)](Call& c) { return Tensors{dilation2d(c[0], c[1], options)}; };
}

/// The gradient of input `which`.
template <std::size_t which>
Function dilation_grad(const Node& n) {
  return [options = dilation_options(n)](Call& c) {
    return Tensors{backward(c[which], c[2], [&](const Tensor& source) {
      return dilation2d(which == 0 ? source : c[0], which == 1 ? source : c[1], options);
    })};
  };
}

constexpr auto window_op_table = std::to_array<Op>({
    {"Conv1D", "xw", convolve<conv1d>},
    {"Conv2D", "xw", convolve<conv2d>},
    {"Conv3D", "xw", convolve<conv3d>},
    {"DepthwiseConv2d", "xw", convolve<depthwise_conv2d>},
    {"DepthwiseConv2dNative", "xw", convolve<depthwise_conv2d>},
    {"FusedDepthwiseConv2dNative", "xww*", convolve<depthwise_conv2d>},
    {"_FusedConv2D", "xww*", convolve<conv2d>},
    {"_FusedConv3D", "xww*", convolve<conv3d>},
    {"_FusedDepthwiseConv2dNative", "xww*", convolve<depthwise_conv2d>},
    {"Conv2DBackpropInput", "hwx", input_grad<false>},
    {"Conv3DBackpropInputV2", "hwx", input_grad<false>},
    {"DepthwiseConv2dNativeBackpropInput", "hwx", input_grad<true>},
    {"Conv2DBackpropFilter", "xhx", filter_grad<false>},
    {"Conv3DBackpropFilterV2", "xhx", filter_grad<false>},
    {"DepthwiseConv2dNativeBackpropFilter", "xhx", filter_grad<true>},

    {"AvgPool", "x", pool<avg_pool2d>},
    {"AvgPool3D", "x", pool<avg_pool3d>},
    {"MaxPool", "x", pool<max_pool2d>},
    {"MaxPool3D", "x", pool<max_pool3d>},
    {"MaxPoolWithArgmax", "x", max_pool_with_argmax},
    {"AvgPoolGrad", "hx", average_pool_grad<avg_pool2d>},
    {"AvgPool3DGrad", "hx", average_pool_grad<avg_pool3d>},
    {"MaxPoolGrad", "xxx", max_pool_grad<max_pool2d>},
    {"MaxPool3DGrad", "xxx", max_pool_grad<max_pool3d>},

    {"Dilation2D", "xw", dilate},
    {"Dilation2DBackpropInput", "xxx", dilation_grad<0>},
    {"Dilation2DBackpropFilter", "xxx", dilation_grad<1>},
});

}  // namespace

std::span<const Op> window_ops() { return window_op_table; }

}  // namespace reel::io::tfjs
