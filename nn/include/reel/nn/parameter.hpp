#pragma once

#include <cstdint>

#include <reel/nn/init.hpp>
#include <reel/variable.hpp>

namespace reel::nn {

/// A trainable Variable that knows how it was initialized.
///
/// C++ may construct the arguments of `Sequential(a, b)` in any order, so each would get other random numbers
/// from another compiler. A container therefore draws the parameters of its layers again, by their position.
/// It leaves alone those that were assigned, loaded, trained or moved before they were put in.
class REEL_API Parameter : public Variable {
 public:
  /// An absent parameter.
  Parameter() = default;
  /// A parameter of the default float type on the default device, drawn from the thread's default generator.
  Parameter(const Shape& shape, Initializer initializer);

  /// Draws a new value with another initializer. It stays the same Variable.
  void initialize(Initializer initializer);

 private:
  friend class ModuleBase;

  /// Draws the value again from `generator`, unless it has changed since it was last drawn.
  void redraw_if_untouched(Generator& generator);

  Initializer initializer_;
  std::uint64_t drawn_id_ = 0;
};

}  // namespace reel::nn
