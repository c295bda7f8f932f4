#pragma once

#include <cstdint>
#include <functional>

#include <reel/ops/random.hpp>
#include <reel/variable.hpp>

namespace reel::nn {

/// Makes a parameter's first value, of the given shape, with the given dtype, device and generator.
using Initializer = std::function<Tensor(const Shape&, const RandomOptions&)>;

/// The usual initializers.
namespace init {
/// Every element is `value`.
Initializer constant(double value);
/// Drawn evenly from `[-bound, bound)`.
Initializer uniform(double bound);
/// Drawn from a normal distribution around 0.
Initializer normal(double stddev);
}  // namespace init

/// A trainable Variable that knows how it was initialized.
///
/// C++ may construct the arguments of `Sequential(a, b)` in any order, so each would get other random numbers
/// from another compiler. A container therefore draws the parameters of its layers again, by their position.
/// It leaves alone those that were assigned, loaded, trained or moved before they were put in.
class Parameter : public Variable {
 public:
  /// An absent parameter.
  Parameter() = default;
  /// A float32 parameter on the default device, drawn from the thread's default generator.
  Parameter(const Shape& shape, Initializer initializer);

 private:
  friend class ModuleBase;

  /// Draws the value again from `generator`, unless it has changed since it was last drawn.
  void redraw_if_untouched(Generator& generator);

  Initializer initializer_;
  std::uint64_t drawn_id_ = 0;
};

}  // namespace reel::nn
