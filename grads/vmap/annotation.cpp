// A custom gradient under `vmap`: its derivatives for the batch are its own rules, mapped.

#include <reel/gradient_tape.hpp>
#include <reel/ops/view.hpp>

#include "batch.hpp"
#include "map_samples.hpp"
#include "rules/common.hpp"
#include "tangents.hpp"

namespace reel::detail {
namespace {

/// (the inputs of `kernel`, as they were mapped) -> its outputs, all mapped.
struct Batched {
  static constexpr std::string_view name = "batched";
  AnyKernel kernel;
  std::vector<bool> mapped;
};

/// What a rule of one sample is called with.
struct SampleCall {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::span<const Tensor> derivatives;

  Invocation of(const AnyKernel& kernel) {
    return {kernel.type(), kernel.data(), Inputs(std::span<const Tensor>(inputs)), outputs};
  }
};

/// `rule` for each sample. The derivatives that are defined are mapped as `derivatives_mapped` says.
template <class Rule>
std::vector<Tensor> map_rule(const Batched& kernel, std::vector<Tensor> arguments,
                             std::span<const Tensor> outputs, std::span<const Tensor> derivatives,
                             const std::vector<bool>& derivatives_mapped, const Rule& rule) {
  const std::size_t inputs = arguments.size();
  std::vector<bool> mapped = kernel.mapped;
  arguments.insert(arguments.end(), outputs.begin(), outputs.end());
  mapped.resize(arguments.size(), true);
  for (std::size_t i = 0; i < derivatives.size(); ++i)
    mapped.push_back(arguments.emplace_back(derivatives[i]).defined() && derivatives_mapped[i]);
  const auto for_sample = [&](std::span<const Tensor> x) {
    SampleCall call{{}, {}, x.subspan(inputs + outputs.size())};
    for (const Tensor& input : x.first(inputs))
      call.inputs.push_back(input.defined() ? identity(input) : input);
    for (const Tensor& output : x.subspan(inputs, outputs.size())) call.outputs.push_back(identity(output));
    return rule(call);
  };
  return map_samples(for_sample, arguments, mapped);
}

Tensor batched_gradient(const Backward<Batched>& g) {
  std::vector<Tensor> outputs;
  std::vector<Tensor> dys;
  for (int i = 0; i < g.output_count(); ++i) {
    outputs.push_back(g.output(i));
    dys.push_back(g.dy(i));
  }
  const auto pull = [&](SampleCall& call) {
    GradientTape tape({.watch_variables = false});
    const auto is_wanted = [&](int i) { return i == g.index() || g.wants(i); };
    std::vector<Source> sources;
    for (int i = 0; const Tensor& input : call.inputs) {
      if (is_wanted(i++)) tape.watch(sources.emplace_back(input));
    }
    Tape::innermost()->record(call.of(g.kernel().kernel));
    std::vector<Tensor> targets;
    std::vector<Tensor> flowing;
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (!call.derivatives[i].defined()) continue;
      targets.push_back(call.outputs[i]);
      flowing.push_back(call.derivatives[i]);
    }
    std::vector<Tensor> found(sources.size());
    tape.backward(targets, flowing, sources, found, Unconnected::undefined);
    std::vector<Tensor> gradients(call.inputs.size());
    for (std::size_t i = 0, next = 0; i < gradients.size(); ++i) {
      if (is_wanted(static_cast<int>(i))) gradients[i] = found[next++];
    }
    return gradients;
  };
  // The replay sums the gradients of an unmapped input over the batch.
  return give_all(g,
                  map_rule(g.kernel(), saved_inputs(g), outputs, dys, std::vector(dys.size(), true), pull));
}

std::vector<Tensor> batched_tangent(const Forward& f) {
  const auto& kernel = f.kernel<Batched>();
  std::vector<Tensor> inputs;
  while (inputs.size() < f.tangents.size()) inputs.push_back(f.input(static_cast<int>(inputs.size())));
  return map_rule(kernel, inputs, f.call.outputs, f.tangents, kernel.mapped, [&](SampleCall& call) {
    return output_tangents({call.of(kernel.kernel), call.derivatives});
  });
}

}  // namespace

std::vector<Tensor> annotate_batch(Batch& batch) {
  const std::size_t inputs = batch.inputs.size() - batch.specs.size();
  std::vector<Tensor> outputs;
  for (std::size_t i = inputs; i < batch.inputs.size(); ++i)
    outputs.push_back(stop_gradient(batch.whole(static_cast<int>(i))));
  batch.mapped.resize(inputs);
  reel::record(Batched{batch.original, batch.mapped}, std::span(batch.inputs).first(inputs), outputs);
  return outputs;
}

void register_batched_gradients() {
  register_gradient<Batched>({{save::all_inputs | Saved{.outputs = ~0U}, batched_gradient}});
  add_tangent_rule(kernel_type<Batched>, batched_tangent);
}

}  // namespace reel::detail
