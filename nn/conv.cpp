#include <reel/nn/conv.hpp>

#include <array>

#include <reel/ops/conv.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

constexpr std::array<std::string_view, 3> names{"Conv1d", "Conv2d", "Conv3d"};
constexpr std::array functions{conv1d, conv2d, conv3d};

}  // namespace

template <int Rank>
Conv<Rank>::Conv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
                 const ConvOptions& options)
    : options_(options) {
  constexpr std::string_view name = names[Rank - 1];
  positive(name, "in_channels", in_channels);
  positive(name, "out_channels", out_channels);
  if (in_channels % positive(name, "groups", options.groups) != 0 || out_channels % options.groups != 0) {
    detail::fail(name, options.groups, " groups do not divide ", in_channels, " input and ", out_channels,
                 " output channels");
  }
  if (size.size() != 1 && size.size() != Rank)
    detail::fail(name, "the filter's size ", size, " must be 1 or ", Rank, " numbers");
  Shape shape{out_channels, in_channels / options.groups};
  for (int axis = 0; axis < Rank; ++axis)
    shape.push_back(positive(name, "the filter's size", size[axis % size.size()]));
  const Initializer initializer = default_initializer(shape.product() / out_channels);
  weight = Parameter(shape, initializer);
  if (options.bias) bias = Parameter({out_channels}, initializer);
}

template <int Rank>
Tensor Conv<Rank>::forward(const Tensor& x) const {
  check_last_axis(names[Rank - 1], x, weight.shape()[1] * options_.groups);
  Dims order;  // From PyTorch's layout to the op's. It is a view: the kernels pack the filter anyway.
  for (int axis = 0; axis < Rank; ++axis) order.push_back(axis + 2);
  return functions[Rank - 1](x, transpose(weight, order.concat({1, 0})),
                             {options_.strides, options_.padding, options_.dilations, options_.groups, bias});
}

template <int Rank>
void Conv<Rank>::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;

}  // namespace reel::nn
