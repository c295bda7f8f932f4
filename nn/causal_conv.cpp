#include <reel/nn/causal_conv.hpp>

#include <reel/ops/create.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/view.hpp>

#include "layer_support.hpp"

namespace reel::nn {
namespace {

constexpr std::string_view causal_conv_name = "CausalConv1d";

}  // namespace

CausalConv1d::CausalConv1d(std::int64_t in_channels, std::int64_t out_channels, std::int64_t size,
                           const CausalConvOptions& options)
    : conv(in_channels, out_channels, size,
           {.dilations = positive(causal_conv_name, "dilation", options.dilation),
            .groups = options.groups,
            .bias = options.bias}) {}

CausalConvResult CausalConv1d::forward(const Tensor& x, const Tensor& history) const {
  const Shape& filter = conv.weight.shape();
  const std::int64_t channels = filter[1] * conv.options().groups;
  if (x.rank() != 3 || x.shape(1) == 0 || x.shape(2) != channels) {
    detail::fail(causal_conv_name, "the input has shape ", x.shape(), "; expected [batch, time, ", channels,
                 "], with at least one step");
  }
  const Shape past{x.shape(0), product_of(causal_conv_name, {filter[2] - 1, conv.options().dilations[0]}),
                   channels};
  if (history.defined() && history.shape() != past)
    detail::fail(causal_conv_name, "the history has shape ", history.shape(), "; expected ", past);
  const Tensor signal = concat({history.defined() ? history : zeros(past, {x.dtype(), x.device()}), x}, 1);
  return {conv(signal), slice(signal, {0, x.shape(1), 0}, past)};
}

}  // namespace reel::nn
