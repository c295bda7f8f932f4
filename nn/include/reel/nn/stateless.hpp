#pragma once

#include <utility>

#include <reel/nn/module.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/pool.hpp>
#include <reel/ops/view.hpp>

/// Layers without parameters: ops with their options bound.
namespace reel::nn {

/// The base of a module that holds no variables.
template <class Derived>
class StatelessModule : public Module<Derived> {
 public:
  void members(Visitor& /*visit*/) final {}
};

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
/// `softplus`.
using Softplus = Pointwise<softplus>;
/// `tanh`.
using Tanh = Pointwise<tanh>;

/// A pool as a layer.
template <Tensor (*Function)(const Tensor&, const Dims&, const PoolOptions&)>
class Pool : public StatelessModule<Pool<Function>> {
 public:
  /// `size` is the window's: one number, or one for each axis.
  explicit Pool(const Dims& size, const PoolOptions& options = {}) : size_(size), options_(options) {}
  /// Pools `x [batch, spatial..., channels]`.
  Tensor forward(const Tensor& x) const { return Function(x, size_, options_); }

 private:
  Dims size_;
  PoolOptions options_;
};

/// `max_pool1d`.
using MaxPool1d = Pool<max_pool1d>;
/// `max_pool2d`.
using MaxPool2d = Pool<max_pool2d>;
/// `max_pool3d`.
using MaxPool3d = Pool<max_pool3d>;
/// `avg_pool1d`.
using AvgPool1d = Pool<avg_pool1d>;
/// `avg_pool2d`.
using AvgPool2d = Pool<avg_pool2d>;
/// `avg_pool3d`.
using AvgPool3d = Pool<avg_pool3d>;

/// Merges all axes after the batch. Images are channels last, so their channel varies fastest.
class Flatten : public StatelessModule<Flatten> {
 public:
  /// From `[batch, ...]` to `[batch, features]`.
  static Tensor forward(const Tensor& x) { return flatten(x, 1); }
};

}  // namespace reel::nn
