#include "differentiated.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/message.hpp>
#include <reel/detail/observer.hpp>
#include <reel/detail/short_list.hpp>
#include <reel/gradient_tape.hpp>
#include <reel/kernels/create.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/view.hpp>

#include "configs.hpp"
#include "passes.hpp"
#include "rewriter.hpp"
#include "trace.hpp"

namespace reel::detail {
namespace {

/// (inputs...) -> (the results that have gradients..., the residuals...).
struct CompiledCall {
  static constexpr std::string_view name = compile_op;
  std::shared_ptr<const Differentiated> function;
  Generator generator;
};

/// The roots of the values that follow from `sources`.
std::set<int> dependents(const Graph& graph, std::span<const int> sources) {
  std::set<int> roots(sources.begin(), sources.end());
  for (const Graph::Call& call : graph.calls) {
    if (graph[call.outputs[0]].base == Graph::absent &&
        std::ranges::any_of(call.inputs, [&](int input) { return roots.contains(graph.root(input)); }))
      roots.insert(call.outputs.begin(), call.outputs.end());
  }
  return roots;
}

template <class... Lists>
std::vector<int> joined(const Lists&... lists) {
  std::vector<int> all;
  (all.insert(all.end(), lists.begin(), lists.end()), ...);
  return all;
}

}  // namespace

Differentiated::Differentiated(const Function& f, std::span<const Tensor> arguments,
                               const Environment& environment, std::span<const Graph::Value> results,
                               std::vector<bool> watched)
    : watched_(std::move(watched)) {
  std::vector<Tensor> all(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].device.defined() || !dtypes::wide_differentiable.contains(results[i].spec.dtype))
      continue;
    targets_.push_back(i);
    all.push_back(storage::allocate(results[i].device.backend(), results[i].spec, compile_op));
  }
  const auto with_gradients = [&](std::span<const Tensor> stand_ins) {
    const std::span<const Tensor> x = stand_ins.first(arguments.size());
    std::vector<Source> inputs;
    std::ranges::copy_if(x, std::back_inserter(inputs), &Tensor::defined);
    inputs.insert(inputs.end(), environment.variables.begin(), environment.variables.end());
    inputs.insert(inputs.end(), environment.captured.begin(), environment.captured.end());
    GradientTape tape({.watch_variables = false});
    std::vector<Source> sources;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (watched_[i]) tape.watch(sources.emplace_back(inputs[i]));
    }
    std::vector<Tensor> y = f(x);
    if (y.size() != results.size()) fail(compile_op, "the function gives other results under a tape");
    std::vector<Tensor> targets;
    targets.reserve(targets_.size());
    for (const std::size_t i : targets_) targets.push_back(y[i]);
    std::vector<Tensor> gradients(sources.size());
    tape.backward(targets, stand_ins.subspan(x.size()), sources, gradients, Unconnected::undefined);
    for (std::size_t i = 0, source = 0; i < inputs.size(); ++i)
      y.push_back(watched_[i] ? gradients[source++] : Tensor());
    return y;
  };

  TracedGraph joint;
  try {
    joint = trace_function(all, with_gradients);
  } catch (const InvalidArgument&) {
    return;  // A rule works on the host.
  } catch (const GradientError&) {
    return;  // A result has no gradient, which matters only if that is asked for.
  }
  draws_ = joint.draws;
  for (int i = 0; i < joint.graph.arguments; ++i)
    (i < joint.graph.arguments - std::ssize(targets_) ? inputs_ : dys_).push_back(i);
  const std::size_t first_variable = inputs_.size();
  inputs_.resize(first_variable + environment.variables.size(), Graph::absent);
  for (int value = 0; value < std::ssize(joint.graph.values); ++value) {
    const Variable& variable = joint.graph[value].variable;
    if (!variable.defined()) continue;
    const auto known = std::ranges::find(environment.variables, variable.id(), &Variable::id);
    if (known == environment.variables.end()) return;  // Only a rule reads it, and at its own time.
    inputs_[first_variable + static_cast<std::size_t>(known - environment.variables.begin())] = value;
  }
  split(std::move(joint.graph), results.size());
}

void Differentiated::split(Graph joint, std::size_t results) {
  const std::set<int> flowing = dependents(joint, dys_);
  Graph forward = joint;
  forward.results.resize(results);
  drop_views(forward);
  std::set<int> computed;
  for (const Graph::Call& call : forward.calls) computed.insert(call.outputs.begin(), call.outputs.end());
  const auto flows = [&](int value) { return flowing.contains(joint.root(value)); };
  if (std::ranges::any_of(joint.writes, flows, &Graph::Write::value)) return;

  std::erase_if(joint.calls, [&](const Graph::Call& call) {
    return computed.contains(call.outputs[0]) ||
           (joint[call.outputs[0]].base != Graph::absent && !flows(call.outputs[0]));
  });
  backward_ = std::move(joint);
  backward_.results.erase(backward_.results.begin(),
                          backward_.results.begin() + static_cast<std::ptrdiff_t>(results));
  backward_.writes.clear();
  drop_dead_calls(backward_);
  const auto save = [&](int value) {
    if (computed.erase(backward_.root(value)) > 0) residuals_.push_back(backward_.root(value));
  };
  for (const Graph::Call& call : backward_.calls) std::ranges::for_each(call.inputs, save);
  std::ranges::for_each(backward_.results, save);

  forward.results = joined(forward.results, residuals_);
  optimize(forward);
  forward_ = std::make_unique<Executable>(std::move(forward), inputs_, inputs_.size());
}

void Differentiated::run(std::span<Tensor> inputs, std::span<const Tensor> dense, const Generator& generator,
                         std::span<Tensor> results) const {
  Pool& pool = storage::backend(inputs[0]).pool();
  const ShortList<Tensor> computed(pool, forward_->result_count());
  forward_->run(dense, generator, computed);
  const ShortList<Tensor> outputs(pool, targets_.size() + residuals_.size());
  std::ranges::move(
      computed.subspan(results.size()),
      std::ranges::transform(targets_, outputs.begin(), [&](std::size_t i) { return computed[i]; }).out);
  // So that the tape finds no connection where there is none.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (watched_[i] && backward_.results[i] == Graph::absent) inputs[i] = stop_gradient(inputs[i]);
  }
  reel::record(CompiledCall{shared_from_this(), generator}, inputs, outputs);
  std::ranges::move(computed.first(results.size()), results.begin());
}

/// For each target whether a gradient flows in, and then for each input whether its gradient is wanted.
bool Differentiated::key_at(const BackwardContext& g, std::size_t i) const {
  if (i < targets_.size()) return g.dy(static_cast<int>(i)).defined();
  const auto input = static_cast<int>(i - targets_.size());
  return input == g.index() || g.wants(input);
}

/// The backward part is linear in the gradients that flow in. What follows only from missing ones is zero,
/// and is not computed, so that no infinity meets it.
Graph Differentiated::pruned(const std::vector<bool>& key) const {
  Graph graph = backward_;
  drop_views(graph);
  std::vector<int> present;
  for (std::size_t i = 0; i < dys_.size(); ++i) {
    if (key[i]) present.push_back(dys_[i]);
  }
  const std::set<int> flowing = dependents(graph, present);
  std::set<int> zero = dependents(graph, dys_);
  std::erase_if(zero, [&](int root) { return flowing.contains(root); });
  std::erase_if(graph.calls, [&](const Graph::Call& call) { return zero.contains(call.outputs[0]); });
  std::vector<Graph::Call> fills;
  fills.reserve(zero.size());
  for (const int root : zero)
    fills.push_back({kernels::Fill{graph[root].spec}, Graph::Action::dispatch, {}, {root}});
  graph.calls.insert(graph.calls.begin(), fills.begin(), fills.end());
  for (std::size_t i = 0; i < graph.results.size(); ++i) {
    if (!key[dys_.size() + i] || zero.contains(graph.root(graph.results[i])))
      graph.results[i] = Graph::absent;
  }
  optimize(graph);
  return graph;
}

/// Call by call, for a tape that began after the forward pass, and follows the gradients that flow in.
void Differentiated::replay(std::span<const Tensor> operands, const Generator& generator,
                            std::span<Tensor> gradients) const {
  std::vector<Tensor> values(backward_.values.size());
  const auto at = [&](int value) -> Tensor& { return values[static_cast<std::size_t>(value)]; };
  for (std::size_t i = 0; const int value : joined(dys_, inputs_, residuals_)) {
    if (value != Graph::absent) at(value) = operands[i];
    ++i;
  }
  for (const int dy : dys_) {
    if (!at(dy).defined())
      at(dy) = zeros(backward_[dy].spec.shape, {backward_[dy].spec.dtype, backward_[dy].device});
  }
  const auto viewed = [&](int value) {
    const int root = backward_.root(value);
    return view_of(backward_[value], at(root).defined() ? at(root) : backward_[root].constant);
  };
  const auto tensor_of = [&](int value) {
    return value == Graph::absent ? Tensor() : at(value).defined() ? at(value) : viewed(value);
  };
  for (Graph::Call call : backward_.calls) {
    std::vector<Tensor> inputs;
    std::ranges::transform(call.inputs, std::back_inserter(inputs), tensor_of);
    if (backward_[call.outputs[0]].base == Graph::absent) {
      call.kernel = {call.kernel.type(), call.kernel.data()};
      if (RandomStream* stream = call.kernel.stream(); stream != nullptr && stream->key == traced_stream_key)
        *stream = {generator.seed(), generator.draws() + stream->draw};
      std::ranges::move(perform(backward_, call, inputs), &at(call.outputs[0]));
      continue;
    }
    for (const int output : call.outputs) at(output) = viewed(output);
    if (call.action == Graph::Action::annotate) inputs.resize(inputs.size() - call.outputs.size());
    if (!call.kernel.is<StopGradient>())
      record({call.kernel.type(),
              call.kernel.data(),
              Inputs(std::span<const Tensor>(inputs)),
              {&at(call.outputs[0]), call.outputs.size()}});
  }
  std::ranges::transform(backward_.results, gradients.begin(), tensor_of);
}

Tensor Differentiated::gradient(const BackwardContext& g, const Generator& generator) const {
  Pool& pool = storage::backend(g.input(0)).pool();
  const ShortList<Tensor> operands(pool, dys_.size() + inputs_.size() + residuals_.size());
  Tensor* next = operands.data();
  const int targets = static_cast<int>(targets_.size());
  for (int i = 0; i < targets; ++i) *next++ = g.dy(i).defined() ? contiguous(g.dy(i)) : Tensor();
  for (int i = 0; i < std::ssize(inputs_); ++i) *next++ = storage::dense(g.input(i));
  for (int i = targets; i < g.output_count(); ++i) *next++ = g.output(i);

  const ShortList<Tensor> gradients(pool, watched_.size());
  if (Tape::innermost() != nullptr || Observer::any_follows_values()) {
    replay(operands, generator, gradients);
  } else {
    std::shared_ptr<const Variant> variant = variants_.find([&](const Variant& known) {
      std::size_t i = 0;
      return std::ranges::all_of(known.key, [&](bool entry) { return entry == key_at(g, i++); });
    });
    if (variant == nullptr) {
      std::vector<bool> key;
      while (key.size() < targets_.size() + watched_.size()) key.push_back(key_at(g, key.size()));
      std::vector<int> given = joined(dys_, inputs_, residuals_);
      for (std::size_t i = 0; i < dys_.size(); ++i) {
        if (!key[i]) given[i] = Graph::absent;
      }
      variant = variants_.insert(std::make_shared<Variant>(key, pruned(key), given));
    }
    variant->executable.run(operands, generator, gradients);
  }
  for (int i = g.index() + 1; i < g.input_count(); ++i) {
    if (g.wants(i)) g.give(i, std::move(gradients[static_cast<std::size_t>(i)]));
  }
  return std::move(gradients[static_cast<std::size_t>(g.index())]);
}

void register_compiled_gradients() {
  register_gradient<CompiledCall>({{save::all_inputs | Saved{.outputs = ~0U}, [](auto& g) {
                                      return g.kernel().function->gradient(g, g.kernel().generator);
                                    }}});
}

}  // namespace reel::detail
