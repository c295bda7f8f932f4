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

Tensor conv_gradient(const Conv& kernel, const BackwardContext& g, const Tensor& dy, int operand) {
  return operand == 0 ? run(ConvGradInput{kernel.geometry}, dy, g.input(1))
                      : run(ConvGradFilter{kernel.geometry}, g.input(0), dy);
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
      {save::input(1), [](auto& g) { return run(Conv{g.kernel().geometry}, g.dy(), g.input(1)); }},
      {save::input(0), [](auto& g) { return run(ConvGradFilter{g.kernel().geometry}, g.dy(), g.input(0)); }},
  });
  register_gradient<ConvGradFilter>({
      {save::input(1), [](auto& g) { return run(ConvGradInput{g.kernel().geometry}, g.input(1), g.dy()); }},
      {save::input(0), [](auto& g) { return run(Conv{g.kernel().geometry}, g.input(0), g.dy()); }},
  });
}

}  // namespace reel
