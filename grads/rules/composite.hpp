#pragma once

#include <functional>
#include <span>
#include <vector>

#include <reel/grad_config.hpp>

namespace reel::detail {

/// A fused kernel written out with ops: from its inputs, of which absent ones are undefined, to its outputs.
template <Kernel K>
using Definition = std::vector<Tensor> (*)(const K& kernel, std::span<const Tensor> inputs);

/// A rule for a call that kept nothing of its steps: `rerun` makes its outputs from `inputs` again, under a
/// tape of its own. Gives the gradients of all inputs that want one.
Tensor differentiate_rerun(const BackwardContext& g, std::span<const Tensor> inputs,
                           const std::function<std::vector<Tensor>()>& rerun);

/// The inputs under fresh ids, so that a tensor that is several of them gets a gradient as each.
std::vector<Tensor> distinct_inputs(const BackwardContext& g);

/// Gives `K` the gradients of its definition, which is run again under a tape of its own. That is slower than
/// rules written by hand, and right to any order: the way to give a fused backward kernel its own gradient.
template <Kernel K, Definition<K> Define>
void register_gradient_of_definition() {
  constexpr auto rule = [](const Backward<K>& g) {
    const std::vector<Tensor> inputs = distinct_inputs(g);
    return differentiate_rerun(g, inputs, [&] { return Define(g.kernel(), inputs); });
  };
  register_gradient<K>({{save::all_inputs, rule}});
}

}  // namespace reel::detail
