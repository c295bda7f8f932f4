#include <reel/grad_config.hpp>
#include <reel/kernels/view.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "configs.hpp"

namespace reel {
namespace {

/// Many slices of one tensor share one gradient, so each costs its own size and not the tensor's.
Tensor slice_gradient(const Backward<kernels::Slice>& g) {
  if (dtypes::floats.contains(g.dy().dtype())) {
    if (Tensor total = detail::take_total(g); total.defined())
      return run(kernels::AddToSlice{g.kernel()}, g.dy(), std::move(total));
  }
  return run(kernels::Embed{g.input_shape(0), g.kernel()}, g.dy());
}

}  // namespace

void detail::register_view_gradients() {
  register_gradient<kernels::Reshape>(
      {{save::nothing, [](auto& g) { return reshape(g.dy(), g.input_shape(0)); }}});
  register_gradient<kernels::Transpose>(
      {{save::nothing, [](auto& g) { return transpose(g.dy(), detail::inverse_order(g.kernel().order)); }}});
  register_gradient<kernels::BroadcastTo>({{save::nothing, [](auto& g) { return g.dy(); }}});
  register_gradient<kernels::Copy>({{save::nothing, [](auto& g) { return g.dy(); }}});
  register_gradient<kernels::Slice>({{save::nothing, slice_gradient}});
  register_gradient<kernels::AddToSlice>(
      {{save::nothing, [](auto& g) { return run_view(g.kernel().region, g.dy()); }},
       {save::nothing, [](auto& g) { return g.dy(); }}});
  register_gradient<kernels::ReplaceSlice>(
      {{save::nothing, [](auto& g) { return run_view(g.kernel().region, g.dy()); }},
       {save::nothing, [](auto& g) {
          const Tensor zero = zeros({}, {g.dy().dtype(), g.dy().device()});
          return run(g.kernel(), broadcast_to(zero, g.input_shape(0)), g.dy());
        }}});
  register_gradient<kernels::Embed>(
      {{save::nothing, [](auto& g) { return run_view(g.kernel().region, g.dy()); }}});
}

}  // namespace reel
