#include <reel/grad_config.hpp>
#include <reel/kernels/gather.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_gather_gradients() {
  using kernels::Gather;
  using kernels::ScatterAdd;
  register_gradient<Gather>({
      {save::input(1), [](auto& g) { return run(ScatterAdd{g.kernel().geometry}, g.dy(), g.input(1)); }},
      {},
  });
  register_gradient<ScatterAdd>({
      {save::input(1), [](auto& g) { return run(Gather{g.kernel().geometry}, g.dy(), g.input(1)); }},
      {},
  });
}

}  // namespace reel
