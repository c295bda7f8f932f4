#include "composite.hpp"

#include <utility>

#include <reel/gradient_tape.hpp>
#include <reel/ops/view.hpp>

#include "common.hpp"

namespace reel::detail {

std::vector<Tensor> distinct_inputs(const BackwardContext& g) {
  std::vector<Tensor> inputs = saved_inputs(g);
  for (Tensor& input : inputs) {
    if (input.defined()) input = identity(input);
  }
  return inputs;
}

Tensor differentiate_rerun(const BackwardContext& g, std::span<const Tensor> inputs,
                           const std::function<std::vector<Tensor>()>& rerun) {
  GradientTape tape({.watch_variables = false});
  std::vector<int> wanted;
  std::vector<Source> sources;
  for (int i = 0; i < g.input_count(); ++i) {
    if (i != g.index() && !g.wants(i)) continue;
    wanted.push_back(i);
    tape.watch(sources.emplace_back(inputs[static_cast<std::size_t>(i)]));
  }
  const std::vector<Tensor> outputs = rerun();
  std::vector<Tensor> targets;
  std::vector<Tensor> dys;
  for (int i = 0; i < g.output_count(); ++i) {
    if (!g.dy(i).defined()) continue;
    targets.push_back(outputs.at(static_cast<std::size_t>(i)));
    dys.push_back(g.dy(i));
  }

  std::vector<Tensor> gradients(sources.size());
  tape.backward(targets, dys, sources, gradients, Unconnected::undefined);
  // Rules run in order, so the input asked for is the first of those wanted.
  for (std::size_t i = 1; i < wanted.size(); ++i) g.give(wanted[i], std::move(gradients[i]));
  return gradients[0];
}

}  // namespace reel::detail
