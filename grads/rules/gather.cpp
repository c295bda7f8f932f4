#include <reel/grad_config.hpp>
#include <reel/kernels/gather.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

Tensor updates_gradient(const Backward<kernels::Overwrite>& g) {
  const Tensor& indices = g.input(1);
  const std::int64_t rows = g.kernel().rows;
  const Tensor writers = gather(run(kernels::LastWriter{rows}, indices), indices);
  const Tensor places = arange(indices.size(), {DType::int32, indices.device()});
  const Tensor is_last = equal(cast(writers, DType::int32) - rows, places);
  const Tensor shares = gather(reshape(g.dy(), {rows, g.input_shape(0)[1]}), indices);
  return cast(where(expand_dims(is_last, 1), detail::widened(shares), 0), shares.dtype());
}

Tensor overwritten_gradient(const Backward<kernels::Overwrite>& g) {
  const Tensor nothing = zeros(g.input_shape(0), {g.dy().dtype(), g.dy().device()});
  return run(g.kernel(), nothing, g.input(1), g.take_dy());
}

}  // namespace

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
  register_gradient<kernels::Overwrite>(
      {{save::input(1), updates_gradient}, {}, {save::input(1), overwritten_gradient}});
  mark_not_differentiable<kernels::FlatIndex>();
  mark_not_differentiable<kernels::LastWriter>();
}

}  // namespace reel
