#include <reel/nn/conv.hpp>

#include <array>

#include <reel/ops/conv.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

using NamesByRank = std::array<std::string_view, 3>;
constexpr NamesByRank plain_names{"Conv1d", "Conv2d", "Conv3d"};
constexpr NamesByRank depthwise_names{"DepthwiseConv1d", "DepthwiseConv2d", "DepthwiseConv3d"};
constexpr NamesByRank transposed_names{"ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"};

void check_channels(std::string_view layer, std::int64_t in, std::int64_t out, std::int64_t groups) {
  positive(layer, "in_channels", in);
  positive(layer, "out_channels", out);
  if (in % positive(layer, "groups", groups) != 0 || out % groups != 0)
    detail::fail(layer, groups, " groups do not divide ", in, " input and ", out, " output channels");
}

std::int64_t depthwise_outputs(std::string_view layer, std::int64_t channels,
                               const DepthwiseConvOptions& options) {
  positive(layer, "channels", channels);
  return product_of(layer, {channels, positive(layer, "multiplier", options.multiplier)});
}

/// A weight `[channels..., size...]`. As in PyTorch, its range follows from all its axes but the first.
Parameter make_filter(std::string_view layer, const Shape& channels, const Dims& size, int rank) {
  const Dims sizes = per_axis(layer, "the filter's size", size, rank);
  for (const std::int64_t length : sizes) positive(layer, "the filter's size", length);
  return {channels.concat(sizes), default_initializer(product_of(layer, Dims{channels[1]}.concat(sizes)))};
}

Parameter make_bias(const Parameter& weight, std::int64_t outputs) {
  return {{outputs}, default_initializer(weight.shape().product() / weight.shape()[0])};
}

/// From PyTorch's layout to the ops'. It is a view: the kernels pack the filter anyway.
Tensor spatial_first(const Tensor& weight) {
  Dims order;
  for (int axis = 2; axis < weight.rank(); ++axis) order.push_back(axis);
  return transpose(weight, order.concat({1, 0}));
}

}  // namespace

template <int Rank>
Conv<Rank>::Conv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                 const ConvOptions& options)
    : Conv(plain_names[Rank - 1], in_channels, out_channels, size, options) {}

template <int Rank>
Conv<Rank>::Conv(std::string_view name, std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                 const ConvOptions& options)
    : name_(name), options_(options) {
  check_channels(name, in_channels, out_channels, options.groups);
  weight = make_filter(name, {out_channels, in_channels / options.groups}, size, Rank);
  if (options.bias) bias = make_bias(weight, out_channels);
}

template <int Rank>
Tensor Conv<Rank>::forward(const Tensor& x) const {
  return activated(x, inference, {});
}

template <int Rank>
Tensor Conv<Rank>::activated(const Tensor& x, Mode /*mode*/, const Activation& activation) const {
  constexpr std::array functions{conv1d, conv2d, conv3d};
  check_last_axis(name_, x, weight.shape()[1] * options_.groups);
  return functions[Rank - 1](x, spatial_first(weight),
                             {.strides = options_.strides,
                              .padding = options_.padding,
                              .dilations = options_.dilations,
                              .groups = options_.groups,
                              .bias = bias,
                              .activation = activation});
}

template <int Rank>
void Conv<Rank>::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

template <int Rank>
DepthwiseConv<Rank>::DepthwiseConv(std::int64_t channels, const Dims& size,
                                   const DepthwiseConvOptions& options)
    : Conv<Rank>(depthwise_names[Rank - 1], channels,
                 depthwise_outputs(depthwise_names[Rank - 1], channels, options), size,
                 {options.strides, options.padding, options.dilations, channels, options.bias}) {}

template <int Rank>
SeparableConv<Rank>::SeparableConv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                                   const DepthwiseConvOptions& options)
    : depthwise(in_channels, size,
                {options.strides, options.padding, options.dilations, options.multiplier, false}),
      pointwise(in_channels * options.multiplier, out_channels, 1, {.bias = options.bias}) {}

template <int Rank>
Tensor SeparableConv<Rank>::forward(const Tensor& x) const {
  return pointwise(depthwise(x));
}

template <int Rank>
void SeparableConv<Rank>::members(Visitor& visit) {
  visit("depthwise", depthwise);
  visit("pointwise", pointwise);
}

template <int Rank>
ConvTranspose<Rank>::ConvTranspose(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                                   const ConvTransposeOptions& options)
    : options_(options) {
  constexpr std::string_view name = transposed_names[Rank - 1];
  check_channels(name, in_channels, out_channels, options.groups);
  weight = make_filter(name, {in_channels, out_channels / options.groups}, size, Rank);
  if (options.bias) bias = make_bias(weight, out_channels);

  options_.strides = per_axis(name, "strides", options.strides, Rank);
  const Dims dilations = per_axis(name, "dilations", options.dilations, Rank);
  const Dims before = per_axis(name, "the padding", options.padding.before(), Rank);
  const Dims after = per_axis(name, "the padding", options.padding.after(), Rank);
  const Dims extra = per_axis(name, "output_padding", options.output_padding, Rank);
  const bool same = options.padding.is_same();
  for (int i = 0; i < Rank; ++i) {
    const std::int64_t stride = positive(name, "a stride", options_.strides[i]);
    if (extra[i] < 0 || extra[i] >= (same ? 1 : stride)) {
      detail::fail(name, "output_padding is ", options.output_padding, "; expected ",
                   same ? "0 with Padding::same()" : "0 or more, and less than the stride");
    }
    const std::int64_t window =
        product_of(name, {weight.shape()[i + 2] - 1, positive(name, "a dilation", dilations[i])}) + 1;
    for (const std::int64_t amount : {stride, before[i], after[i]}) detail::check_size(name, {amount});
    margins_.push_back(same ? 0 : window - stride - before[i] - after[i] + extra[i]);
  }
}

template <int Rank>
Tensor ConvTranspose<Rank>::forward(const Tensor& x) const {
  constexpr std::array functions{conv1d_transpose, conv2d_transpose, conv3d_transpose};
  check_last_axis(transposed_names[Rank - 1], x, weight.shape()[0]);
  Dims size;  // It stays empty for an input of too few axes, which the op refuses.
  for (int i = 0; i < Rank && x.rank() > Rank; ++i)
    size.push_back(product_of(transposed_names[Rank - 1], {x.shape(i - Rank - 1), options_.strides[i]}) +
                   margins_[i]);
  return functions[Rank - 1](x, spatial_first(weight),
                             {.strides = options_.strides,
                              .padding = options_.padding,
                              .dilations = options_.dilations,
                              .groups = options_.groups,
                              .bias = bias,
                              .output_size = size});
}

template <int Rank>
void ConvTranspose<Rank>::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class DepthwiseConv<1>;
template class DepthwiseConv<2>;
template class DepthwiseConv<3>;
template class SeparableConv<1>;
template class SeparableConv<2>;
template class SeparableConv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

}  // namespace reel::nn
