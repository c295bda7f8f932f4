#pragma once

#include <cstdint>

#include <reel/nn/module.hpp>
#include <reel/ops/activation.hpp>

namespace reel::nn {

/// How a `Linear` is made.
struct LinearOptions {
  /// Whether it learns a number to add to each output.
  bool bias = true;
};

/// `x weight^T + bias` along the last axis.
class REEL_API Linear : public Module<Linear> {
 public:
  /// Parameters are drawn evenly from within `1 / sqrt(inputs)`.
  Linear(std::int64_t inputs, std::int64_t outputs, const LinearOptions& options = {});

  /// From `[..., inputs]` to `[..., outputs]`.
  Tensor forward(const Tensor& x) const;
  /// `activation` of `forward(x)`, in the same pass where it can. A `Sequential` pairs its layers so.
  Tensor activated(const Tensor& x, Mode mode, const Activation& activation) const;
  void members(Visitor& visit) override;

  /// `[outputs, inputs]`.
  Parameter weight;
  /// `[outputs]`, or undefined.
  Parameter bias;
};

}  // namespace reel::nn
