#include "composite.hpp"

#include <utility>

#include <reel/gradient_tape.hpp>
#include <reel/ops/view.hpp>

namespace reel::detail {

Tensor differentiate_definition(const BackwardContext& context, const void* kernel,
                                std::vector<Tensor> (*definition)(const void*, std::span<const Tensor>)) {
  GradientTape tape({.watch_variables = false});
  std::vector<Tensor> inputs;
  std::vector<int> wanted;
  std::vector<Source> sources;
  for (int i = 0; i < context.input_count(); ++i) {
    inputs.push_back(context.has_input(i) ? identity(context.input(i)) : Tensor());
    if (i != context.index() && !context.wants(i)) continue;
    wanted.push_back(i);
    tape.watch(sources.emplace_back(inputs.back()));
  }

  const std::vector<Tensor> outputs = definition(kernel, inputs);
  std::vector<Tensor> targets;
  std::vector<Tensor> dys;
  for (int i = 0; i < context.output_count(); ++i) {
    if (!context.dy(i).defined()) continue;
    targets.push_back(outputs.at(static_cast<std::size_t>(i)));
    dys.push_back(context.dy(i));
  }

  std::vector<Tensor> gradients(sources.size());
  tape.backward(targets, dys, sources, gradients, Unconnected::undefined);
  // Rules run in order, so the input asked for is the first of those wanted.
  for (std::size_t i = 1; i < wanted.size(); ++i) context.give(wanted[i], std::move(gradients[i]));
  return gradients[0];
}

}  // namespace reel::detail
