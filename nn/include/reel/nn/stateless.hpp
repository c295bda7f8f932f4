#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/view.hpp>

namespace reel::nn {

/// The base of a module that holds no variables.
template <class Derived>
class StatelessModule : public Module<Derived> {
 public:
  void members(Visitor& /*visit*/) final {}
};

/// Does nothing, but takes a number in a `Sequential`.
class Identity : public StatelessModule<Identity> {
 public:
  /// `x`.
  static Tensor forward(Tensor x) { return x; }
};

/// Merges all axes after the batch. Images are channels last, so their channel varies fastest.
class Flatten : public StatelessModule<Flatten> {
 public:
  /// From `[batch, ...]` to `[batch, features]`.
  static Tensor forward(const Tensor& x) { return flatten(x, 1); }
};

}  // namespace reel::nn
