#include <reel/grad_config.hpp>
#include <reel/kernels/fft.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_fft_gradients() {
  using kernels::Fft;
  register_gradient<Fft>(
      {{save::nothing, [](auto& g) { return run(Fft{!g.kernel().inverse, g.kernel().scale}, g.dy()); }}});
}

}  // namespace reel
