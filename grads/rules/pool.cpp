#include <reel/grad_config.hpp>
#include <reel/kernels/pool.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_pool_gradients() {
  using kernels::AvgPool;
  using kernels::AvgPoolGrad;
  using kernels::MaxPoolGrad;
  using kernels::MaxPoolSelect;
  register_gradient<kernels::MaxPool>({
      {save::output(1), [](auto& g) { return run(MaxPoolGrad{g.kernel().window}, g.dy(), g.output(1)); }},
  });
  register_gradient<MaxPoolGrad>({
      {save::input(1), [](auto& g) { return run(MaxPoolSelect{g.kernel().window}, g.dy(), g.input(1)); }},
      {},
  });
  register_gradient<MaxPoolSelect>({
      {save::input(1), [](auto& g) { return run(MaxPoolGrad{g.kernel().window}, g.dy(), g.input(1)); }},
      {},
  });
  register_gradient<AvgPool>(
      {{save::nothing, [](auto& g) { return run(AvgPoolGrad{g.kernel().window}, g.dy()); }}});
  register_gradient<AvgPoolGrad>(
      {{save::nothing, [](auto& g) { return run(AvgPool{g.kernel().window}, g.dy()); }}});
}

}  // namespace reel
