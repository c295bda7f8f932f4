#pragma once

#include <cstdint>
#include <utility>

#include <reel/nn/stateless.hpp>
#include <reel/ops/elementwise.hpp>

namespace reel::nn {

/// An element-wise function as a layer.
template <Tensor (*Function)(Tensor)>
class Pointwise : public StatelessModule<Pointwise<Function>> {
 public:
  /// `Function(x)`.
  static Tensor forward(Tensor x) { return Function(std::move(x)); }
};

/// `relu`.
using Relu = Pointwise<relu>;
/// `relu6`.
using Relu6 = Pointwise<relu6>;
/// `elu`.
using Elu = Pointwise<elu>;
/// `selu`.
using Selu = Pointwise<selu>;
/// `gelu`.
using Gelu = Pointwise<gelu>;
/// `silu`.
using Silu = Pointwise<silu>;
/// `sigmoid`.
using Sigmoid = Pointwise<sigmoid>;
/// `log_sigmoid`.
using LogSigmoid = Pointwise<log_sigmoid>;
/// `softplus`.
using Softplus = Pointwise<softplus>;
/// `tanh`.
using Tanh = Pointwise<tanh>;

/// The GELU of GPT-2, which approximates the normal distribution with a tanh.
class REEL_API GeluTanh : public StatelessModule<GeluTanh> {
 public:
  /// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3)))`.
  static Tensor forward(const Tensor& x);
};

/// A sigmoid of three straight pieces.
class REEL_API HardSigmoid : public StatelessModule<HardSigmoid> {
 public:
  /// `relu6(x + 3) / 6`.
  static Tensor forward(Tensor x);
};

/// `Silu` with a `HardSigmoid`.
class REEL_API HardSwish : public StatelessModule<HardSwish> {
 public:
  /// `x * relu6(x + 3) / 6`.
  static Tensor forward(const Tensor& x);
};

/// The activation of that name.
class REEL_API Mish : public StatelessModule<Mish> {
 public:
  /// `x * tanh(softplus(x))`.
  static Tensor forward(const Tensor& x);
};

/// `leaky_relu`, with PyTorch's default slope.
class LeakyRelu : public StatelessModule<LeakyRelu> {
 public:
  /// `slope` is that below 0.
  explicit LeakyRelu(double slope = 0.01) : slope_(slope) {}
  /// `x` where it is positive, else `slope * x`.
  Tensor forward(Tensor x) const { return leaky_relu(std::move(x), slope_); }
  /// The slope below 0.
  double slope() const noexcept { return slope_; }

 private:
  double slope_;
};

/// A `LeakyRelu` that learns its slopes.
class REEL_API Prelu : public Module<Prelu> {
 public:
  /// One slope for all channels, or one for each. They start at 0.25.
  explicit Prelu(std::int64_t channels = 1);

  /// From `[..., channels]` to the same.
  Tensor forward(Tensor x) const;
  void members(Visitor& visit) override;

  /// `[channels]`.
  Parameter weight;
};

/// `softmax`. The cross-entropies take logits, so a model that is trained with them ends without one.
class REEL_API Softmax : public StatelessModule<Softmax> {
 public:
  /// The results along `axis` add up to 1.
  explicit Softmax(int axis = -1) : axis_(axis) {}
  /// `softmax(x, axis)`.
  Tensor forward(const Tensor& x) const;
  /// The axis that it normalizes.
  int axis() const noexcept { return axis_; }

 private:
  int axis_;
};

/// `log_softmax`.
class REEL_API LogSoftmax : public StatelessModule<LogSoftmax> {
 public:
  /// The exponentials of the results along `axis` add up to 1.
  explicit LogSoftmax(int axis = -1) : axis_(axis) {}
  /// `log_softmax(x, axis)`.
  Tensor forward(const Tensor& x) const;
  /// The axis that it normalizes.
  int axis() const noexcept { return axis_; }

 private:
  int axis_;
};

}  // namespace reel::nn
