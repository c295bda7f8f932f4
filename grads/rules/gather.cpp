#include <reel/grad_config.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/ops/cast.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {

void detail::register_gather_gradients() {
  using kernels::Gather;
  using kernels::ScatterAdd;
  register_gradient<Gather>({
      {save::input(1),
       [](auto& g) {
         return cast(run(ScatterAdd{g.kernel().geometry}, detail::widened(g.dy()), g.input(1)),
                     g.dy().dtype());
       }},
      {},
  });
  register_gradient<ScatterAdd>({
      {save::input(1), [](auto& g) { return run(Gather{g.kernel().geometry}, g.dy(), g.input(1)); }},
      {},
  });
  mark_not_differentiable<kernels::FlatIndex>();
  mark_not_differentiable<kernels::LastWriter>();
}

}  // namespace reel
