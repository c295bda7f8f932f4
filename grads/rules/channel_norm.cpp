#include <reel/grad_config.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/kernels/channel_norm.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"
#include "composite.hpp"
#include "configs.hpp"

namespace reel {
namespace {

using kernels::ChannelNorm;
using kernels::ChannelNormGrad;

Tensor channel_norm_gradient(const Backward<ChannelNorm>& g) {
  if (!g.dy().defined()) return {};
  return detail::give_all(g, run(ChannelNormGrad{g.kernel()}, g.dy(), g.input(0), g.output(1), g.output(2),
                                 g.output(3), g.output(4), g.input(1), g.input(2)));
}

/// The gradients of the composed norm, which computes its statistics anew.
std::vector<Tensor> define_channel_norm_grad(const ChannelNormGrad& kernel, std::span<const Tensor> inputs) {
  const Tensor x = identity(inputs[1]);
  const auto parameter = [&](const Tensor& given, double fallback) {
    return given.defined() ? identity(given) : full({x.shape(-1)}, fallback, {x.dtype(), x.device()});
  };
  const std::array<Tensor, 3> sources{x, parameter(inputs[6], 1), parameter(inputs[7], 0)};
  GradientTape tape({.watch_variables = false});
  for (const Tensor& source : sources) tape.watch(source);
  return tape.gradients(kernel.forward.compose(x, sources[1], sources[2]).y, sources, {.dy = inputs[0]});
}

}  // namespace

void detail::register_channel_norm_gradients() {
  constexpr Saved statistics = save::output(1) | save::output(2) | save::output(3) | save::output(4);
  register_gradient<ChannelNorm>({{save::all_inputs | statistics, channel_norm_gradient}});
  register_gradient_of_definition<ChannelNormGrad, define_channel_norm_grad>();
}

}  // namespace reel
