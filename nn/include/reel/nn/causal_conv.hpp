#pragma once

#include <cstdint>

#include <reel/nn/conv.hpp>

namespace reel::nn {

/// How a `CausalConv1d` is made.
struct CausalConvOptions {
  /// The distance between the filter's taps.
  std::int64_t dilation = 1;
  /// Input and output channels are split into this many groups, each with filters of its own.
  std::int64_t groups = 1;
  /// Whether it learns a number to add to each output channel.
  bool bias = true;
};

/// What a `CausalConv1d` gives when it carries its history.
struct CausalConvResult {
  /// `[batch, time, out_channels]`.
  Tensor y;
  /// The last inputs, `[batch, (size - 1) * dilation, in_channels]`, for the next call.
  Tensor history;
};

/// A convolution over time in which each output depends only on the inputs up to its own. It can take a
/// signal in blocks of any length. Its parameters are those of a `Conv1d`.
class REEL_API CausalConv1d : public Module<CausalConv1d> {
 public:
  /// `size` is the filter's.
  CausalConv1d(std::int64_t in_channels, std::int64_t out_channels, std::int64_t size,
               const CausalConvOptions& options = {});

  /// From `[batch, time, in_channels]` to `[batch, time, out_channels]`, as if zeros came before.
  Tensor forward(const Tensor& x) const { return forward(x, Tensor()).y; }
  /// Goes on where the call that gave `history` ended. An undefined one stands for zeros.
  CausalConvResult forward(const Tensor& x, const Tensor& history) const;
  void members(Visitor& visit) override { conv.members(visit); }

  /// Holds the parameters, and is applied to the history followed by the input.
  Conv1d conv;
};

}  // namespace reel::nn
