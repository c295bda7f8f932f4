#pragma once

#include <cstdint>

#include <reel/nn/module.hpp>
#include <reel/ops/padding.hpp>

namespace reel::nn {

/// How a convolution layer is made. See `reel::ConvOptions`.
struct ConvOptions {
  Dims strides = 1;
  Padding padding = Padding::valid();
  Dims dilations = 1;
  std::int64_t groups = 1;
  bool bias = true;
};

/// A convolution over `Rank` spatial axes, channels last.
template <int Rank>
class Conv : public Module<Conv<Rank>> {
 public:
  /// `size` is the filter's: one number, or one for each axis. Parameters are drawn evenly from within one
  /// over the root of the number of inputs that each output sees.
  Conv(std::int64_t in_channels, std::int64_t out_channels, const Dims& size,
       const ConvOptions& options = {});

  /// From `[batch, spatial..., in_channels]` to `[batch, spatial..., out_channels]`.
  Tensor forward(const Tensor& x) const;
  void members(Visitor& visit) override;

  /// `[out_channels, in_channels / groups, size...]`, as in PyTorch.
  Parameter weight;
  /// `[out_channels]`, or undefined.
  Parameter bias;

 private:
  ConvOptions options_;
};

/// Over `[batch, length, channels]`.
using Conv1d = Conv<1>;
/// Over `[batch, height, width, channels]`.
using Conv2d = Conv<2>;
/// Over `[batch, depth, height, width, channels]`.
using Conv3d = Conv<3>;

}  // namespace reel::nn
