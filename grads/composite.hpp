#pragma once

#include <span>
#include <vector>

#include <reel/grad_config.hpp>

namespace reel::detail {

/// A fused kernel written out with ops: from its inputs, of which absent ones are undefined, to its outputs.
template <Kernel K>
using Definition = std::vector<Tensor> (*)(const K& kernel, std::span<const Tensor> inputs);

Tensor differentiate_definition(const BackwardContext& context, const void* kernel,
                                std::vector<Tensor> (*definition)(const void*, std::span<const Tensor>));

/// Gives `K` the gradients of its definition, which is run again under a tape of its own. That is slower than
/// rules written by hand, and right to any order: the way to give a fused backward kernel its own gradient.
template <Kernel K, Definition<K> Define>
void register_gradient_of_definition() {
  register_gradient<K>({{save::all_inputs, [](const Backward<K>& g) {
                           return differentiate_definition(
                               g, &g.kernel(), [](const void* kernel, std::span<const Tensor> inputs) {
                                 return Define(*static_cast<const K*>(kernel), inputs);
                               });
                         }}});
}

}  // namespace reel::detail
