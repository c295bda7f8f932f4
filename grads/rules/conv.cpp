#include <reel/grad_config.hpp>
#include <reel/kernels/conv.hpp>
#include <reel/kernels/epilogue.hpp>

#include "configs.hpp"
#include "epilogue.hpp"

namespace reel {
namespace {

using kernels::Conv;
using kernels::ConvGradFilter;
using kernels::ConvGradInput;

/// Another of the three kernels, for the same convolution.
template <class K, class Other>
K like(const Other& other) {
  return {other.geometry, other.precision};
}

Tensor conv_gradient(const Conv& kernel, const BackwardContext& g, const Tensor& dy, int operand) {
  return operand == 0 ? run(like<ConvGradInput>(kernel), dy, g.input(1))
                      : run(like<ConvGradFilter>(kernel), g.input(0), dy);
}

}  // namespace

void detail::register_conv_gradients() {
  register_gradient<Conv>({
      {save::input(1), [](auto& g) { return conv_gradient(g.kernel(), g, g.dy(), 0); }},
      {save::input(0), [](auto& g) { return conv_gradient(g.kernel(), g, g.dy(), 1); }},
      {save::nothing, [](auto& g) { return g.dy(); }},
  });
  register_activated_gradient<kernels::ActivatedConv, conv_gradient>();
  register_gradient<ConvGradInput>({
      {save::input(1), [](auto& g) { return run(like<Conv>(g.kernel()), g.dy(), g.input(1)); }},
      {save::input(0), [](auto& g) { return run(like<ConvGradFilter>(g.kernel()), g.dy(), g.input(0)); }},
  });
  register_gradient<ConvGradFilter>({
      {save::input(1), [](auto& g) { return run(like<ConvGradInput>(g.kernel()), g.input(1), g.dy()); }},
      {save::input(0), [](auto& g) { return run(like<Conv>(g.kernel()), g.input(0), g.dy()); }},
  });
}

}  // namespace reel
