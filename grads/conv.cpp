#include <reel/grad_config.hpp>
#include <reel/kernels/conv.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_conv_gradients() {
  using kernels::Conv;
  using kernels::ConvGradFilter;
  using kernels::ConvGradInput;
  register_gradient<Conv>({
      {save::input(1), [](auto& g) { return run(ConvGradInput{g.kernel().geometry}, g.dy(), g.input(1)); }},
      {save::input(0), [](auto& g) { return run(ConvGradFilter{g.kernel().geometry}, g.input(0), g.dy()); }},
      {save::nothing, [](auto& g) { return g.dy(); }},
  });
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
