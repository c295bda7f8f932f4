// The gradient of a program is a program: the trace of its steps and of their own gradient rules.

#include <algorithm>
#include <utility>
#include <vector>

#include <reel/backend.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/grad_config.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/no_grad.hpp>

#include "configs.hpp"

namespace reel {
namespace {

using kernels::Program;

/// Entry `i` of the key of the derivative that `g` asks for.
bool key_at(const BackwardContext& g, int i) {
  return i < g.input_count() ? i == g.index() || g.wants(i) : g.dy(i - g.input_count()).defined();
}

Program::Derivative derive(const Program& program, const BackwardContext& g) {
  Program::Derivative derivative;
  // With no elements, nothing is computed.
  std::vector<Tensor> stand_ins;
  for (int i = 0; i < g.input_count() + g.output_count(); ++i) {
    derivative.key.push_back(key_at(g, i));
    stand_ins.push_back(storage::allocate(storage::backend(g.input(0)), {{0}}));
  }
  const std::span<const Tensor> inputs = std::span(stand_ins).first(static_cast<std::size_t>(program.inputs));

  const NoGrad no_grad;
  const detail::Trace trace = detail::trace(stand_ins, [&] {
    GradientTape tape({.watch_variables = false});
    std::vector<Source> sources;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (derivative.key[i]) tape.watch(sources.emplace_back(inputs[i]));
    }
    std::vector<Tensor> targets;
    std::vector<Tensor> dys;
    for (std::size_t i = inputs.size(); const Tensor& result : program.evaluate(Inputs(inputs))) {
      if (!derivative.key[i++]) continue;
      targets.push_back(result);
      dys.push_back(stand_ins[i - 1]);
    }
    std::vector<Tensor> gradients(sources.size());
    tape.backward(targets, dys, sources, gradients, Unconnected::undefined);
    for (std::size_t i = 0, source = 0; i < inputs.size(); ++i) {
      if (derivative.key[i] && gradients[source++].defined())
        derivative.targets.push_back(static_cast<int>(i));
    }
    std::erase_if(gradients, [](const Tensor& gradient) { return !gradient.defined(); });
    return gradients;
  });
  derivative.program = trace.program;
  if (trace.origins.empty()) derivative.targets.clear();  // All are zero.
  for (const detail::Trace::Origin& origin : trace.origins) derivative.sources.push_back(origin.argument);
  return derivative;
}

const Program::Derivative& derivative_for(const Program& program, const BackwardContext& g) {
  const std::scoped_lock lock(program.mutex);
  for (const Program::Derivative& known : program.derivatives) {
    int i = 0;
    if (std::ranges::all_of(known.key, [&](bool entry) { return entry == key_at(g, i++); })) return known;
  }
  return program.derivatives.emplace_back(derive(program, g));
}

/// The first rule to run does the work of all.
Tensor fused_gradient(const Backward<kernels::Fused>& g) {
  const Program::Derivative& derivative = derivative_for(*g.kernel().program, g);
  detail::Pool& pool = storage::backend(g.input(0)).pool();
  const detail::ShortList<Tensor> inputs(pool, derivative.sources.size());
  std::ranges::transform(derivative.sources, inputs.begin(),
                         [&](int i) { return i < g.input_count() ? g.input(i) : g.dy(i - g.input_count()); });
  const detail::ShortList<Tensor> results(pool, derivative.targets.size());
  if (!results.empty()) kernels::Fused{derivative.program}.run(inputs, results);

  const auto gradient = [&](int input) {
    const auto found = std::ranges::find(derivative.targets, input);
    return found != derivative.targets.end() ? std::move(results.begin()[found - derivative.targets.begin()])
                                             : Tensor();
  };
  for (int i = g.index() + 1; i < g.input_count(); ++i) {
    if (g.wants(i)) g.give(i, gradient(i));
  }
  return gradient(g.index());
}

}  // namespace

void detail::register_fuse_gradients() {
  register_gradient<kernels::Fused>({{save::all_inputs, fused_gradient}});
  // No tape sees these: `compile` makes them after it has differentiated.
  mark_not_differentiable<kernels::FusedProduct<kernels::MatMul>>();
  mark_not_differentiable<kernels::FusedProduct<kernels::Conv>>();
}

}  // namespace reel
