#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <reel/detail/sizes.hpp>
#include <reel/detail/widened.hpp>
#include <reel/grad_config.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/complex.hpp>

// What the gradient rules share.
namespace reel::detail {

/// The inputs of a call that has saved them all.
inline std::vector<Tensor> saved_inputs(const BackwardContext& g) {
  std::vector<Tensor> inputs(static_cast<std::size_t>(g.input_count()));
  for (int i = 0; i < g.input_count(); ++i) inputs[static_cast<std::size_t>(i)] = g.input(i);
  return inputs;
}

/// Ends a rule that has worked out the gradients of all the inputs.
inline Tensor give_all(const BackwardContext& g, std::span<const Tensor> gradients) {
  for (int i = g.index() + 1; i < g.input_count(); ++i) g.give(i, gradients[static_cast<std::size_t>(i)]);
  return gradients[static_cast<std::size_t>(g.index())];
}

/// Runs a linear kernel that takes only floats on `dy` of any dtype. The adjoint of a kernel that copies has
/// to add.
template <Kernel K>
Tensor run_linear(const K& kernel, const Tensor& dy) {
  if (dtypes::complexes.contains(dy.dtype()))
    return complex(reel::run(kernel, real(dy)), reel::run(kernel, imag(dy)), dy.dtype());
  return cast(reel::run(kernel, widened(dy)), dy.dtype());
}

}  // namespace reel::detail
