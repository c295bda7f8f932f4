#include <reel/grad_config.hpp>
#include <reel/kernels/signal.hpp>
#include <reel/ops/cast.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

Tensor frame_gradient(const Backward<kernels::Frame>& g) {
  const kernels::OverlapAdd adjoint{g.kernel(), g.input_shape(0)[g.kernel().axis]};
  return cast(run(adjoint, detail::widened(g.dy())), g.dy().dtype());
}

}  // namespace

void detail::register_signal_gradients() {
  register_gradient<kernels::Frame>({{save::nothing, frame_gradient}});
  register_gradient<kernels::OverlapAdd>(
      {{save::nothing, [](auto& g) { return run_view(g.kernel().frame, g.dy()); }}});
}

}  // namespace reel
