#include <algorithm>
#include <unordered_map>
#include <vector>

#include <reel/backend.hpp>
#include <reel/kernels/epilogue.hpp>

#include "executable.hpp"
#include "passes.hpp"
#include "rewriter.hpp"

namespace reel::detail {
namespace {

using kernels::Formula;

/// The tensor of a value that is the same at every call; else undefined.
Tensor fixed_tensor(const Graph& graph, int value) {
  const Tensor& root = graph[graph.root(value)].constant;
  if (!root.defined() || is_borrowed(root)) return {};
  return view_of(graph[value], root);
}

/// A product and its activation become two calls, so that more can join the second.
template <class Activated>
bool split_activated(Rewriter& graph, const Graph::Call& call) {
  if (!call.kernel.is<Activated>()) return false;
  const auto& [product, epilogue] = call.kernel.as<Activated>();
  const int y = call.outputs[0];
  const TensorSpec spec = graph[y].spec;
  const Term sums{graph.emit(product, call.inputs, {spec}, y)};
  graph.replace(y, row_of(epilogue.formula()).arity == 1
                       ? graph.map(epilogue.formula(), {sums}, spec)
                       : graph.map(epilogue.formula(), {sums, Term::of(epilogue.alpha)}, spec));
  return true;
}

/// A constant operand of one element becomes a number in the descriptor.
Graph::Call with_numbers(const Graph& graph, Graph::Call call) {
  if (as_row(&call) == nullptr || !dtypes::floats.contains(as_row(&call)->dtype)) return call;
  kernels::Elementwise kernel = *as_row(&call);
  for (std::size_t k = 0; k < call.inputs.size(); ++k) {
    int& input = call.inputs[k];
    if (input == Graph::absent || graph[input].spec.dtype != kernel.dtype ||
        graph[input].spec.shape.product() != 1)
      continue;
    const Tensor constant = fixed_tensor(graph, input);
    if (!constant.defined()) continue;
    kernel.constants.at(k) = constant.item<double>();
    input = Graph::absent;
  }
  call.kernel = {call.kernel.type(), &kernel};
  return call;
}

/// Squares and cubes, however they are written, become `square`.
bool reduce_power(Rewriter& graph, const Graph::Call& call) {
  const kernels::Elementwise* row = as_row(&call);
  if (row == nullptr || !dtypes::floats.contains(row->dtype) || call.inputs[0] == Graph::absent) return false;
  const bool by_number = row->formula == Formula::Pow && call.inputs[1] == Graph::absent;
  const bool by_itself = row->formula == Formula::Multiply && graph.same(call.inputs[0], call.inputs[1]);
  const double exponent = by_number ? row->constants[1] : by_itself ? 2 : 0;
  if (exponent != 2 && exponent != 3) return false;
  const TensorSpec spec = graph[call.outputs[0]].spec;
  const Term base{call.inputs[0]};
  const int square = graph.map(Formula::Square, {base}, spec);
  graph.replace(call.outputs[0],
                exponent == 2 ? square : graph.map(Formula::Multiply, {{square}, base}, spec));
  return true;
}

/// `x sigmoid(x)` becomes `silu`.
bool recognize_silu(Rewriter& graph, const Graph::Call& call) {
  for (std::size_t i = 0; i < 2 && is_row(&call, Formula::Multiply); ++i) {
    const Graph::Call* gate = graph.sole_source(call.inputs[i]);
    const int x = call.inputs[1 - i];
    if (!is_row(gate, Formula::Sigmoid) || !graph.same(gate->inputs[0], x) ||
        graph.shape(call.inputs[i]) != graph.shape(x))
      continue;
    graph.replace(call.outputs[0], graph.map(Formula::Silu, {{x}}, TensorSpec(graph[call.outputs[0]].spec)));
    return true;
  }
  return false;
}

void drop_repeated_calls(Graph& graph) {
  Rewriter rewriter(graph);
  // By the root of their last tensor operand.
  std::unordered_multimap<int, Graph::Call> earlier;
  rewriter.run([&](const Graph::Call& call) {
    const KernelType& type = call.kernel.type();
    if (type.equal == nullptr || type.stream != nullptr || call.inputs.empty()) return false;
    int key = Graph::absent;
    for (const int input : call.inputs) key = std::max(key, graph.root(input));
    const auto [first, last] = earlier.equal_range(key);
    const auto twin = std::find_if(first, last, [&](const auto& entry) {
      const Graph::Call& other = entry.second;
      return other.kernel.type().name == type.name && type.equal(other.kernel.data(), call.kernel.data()) &&
             std::ranges::equal(other.inputs, call.inputs, [&](int a, int b) { return rewriter.same(a, b); });
    });
    if (twin == last) {
      earlier.emplace(key, call);
      return false;
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i)
      rewriter.replace(call.outputs[i], twin->second.outputs[i]);
    return true;
  });
}

}  // namespace

void drop_views(Graph& graph) {
  std::erase_if(graph.calls, [](const Graph::Call& call) {
    return call.action == Graph::Action::view || call.action == Graph::Action::annotate;
  });
  drop_dead_calls(graph);
}

void fold_constants(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& call) {
    if (call.kernel.stream() != nullptr) return false;
    std::vector<Tensor> inputs;
    for (const int input : call.inputs) {
      inputs.push_back(input != Graph::absent ? fixed_tensor(graph, input) : Tensor());
      if (input != Graph::absent && !inputs.back().defined()) return false;
    }
    const std::vector<Tensor> outputs = perform(graph, call, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) rewriter.make_constant(call.outputs[i], outputs[i]);
    return true;
  });
}

void simplify(Graph& graph) {
  Rewriter rewriter(graph);
  rewriter.run([&](const Graph::Call& given) {
    if (split_activated<kernels::ActivatedMatMul>(rewriter, given) ||
        split_activated<kernels::ActivatedConv>(rewriter, given))
      return true;
    const Graph::Call call = with_numbers(graph, given);
    if (!reduce_power(rewriter, call) && !recognize_silu(rewriter, call)) rewriter.keep(call);
    return true;
  });
  drop_repeated_calls(graph);
}

void optimize(Graph& graph) {
  for (void (*pass)(Graph&) : {drop_views, fold_constants, simplify, recognize_norms, recognize_attention,
                               absorb_biases, fuse_elementwise, absorb_epilogues})
    pass(graph);
}

}  // namespace reel::detail
