#include "site.hpp"

#include <algorithm>
#include <numeric>

#include <reel/detail/sizes.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/kernels/view.hpp>
#include <reel/storage.hpp>

namespace reel::io::onnx {
namespace {

using detail::Graph;

/// Transposing by `first` and then by `second`.
Dims composed(const Dims& first, Dims second) {
  for (std::int64_t& axis : second) axis = first[static_cast<int>(axis)];
  return second;
}

void add_elementwise(const Site& s, kernels::Formula formula) {
  const auto& kernel = s.kernel<kernels::Elementwise>();
  const Dims order = s.stored_order();
  std::vector<Name> operands;
  operands.reserve(s.call.inputs.size());
  for (std::size_t i = 0; i < s.call.inputs.size(); ++i)
    operands.push_back(s.has(i) ? s.transposed(i, order)
                                : s.draft.number(kernel.constants.at(i), kernel.dtype));
  s.give(add_formula(s.draft, formula, kernel.dtype, operands), order);
}

void add_fused(const Site& s) {
  const kernels::Program& program = *s.kernel<kernels::Fused>().program;
  const Dims order = s.stored_order();
  const DType dtype = s.dtype();
  std::vector<Name> known;
  known.reserve(program.slots.size());
  for (std::size_t i = 0; i < s.call.inputs.size(); ++i) known.push_back(s.transposed(i, order));
  for (const kernels::Program::Step& step : program.steps) {
    const kernels::Row& row = row_of(step.formula);
    std::vector<Name> operands;
    for (std::size_t k = 0; std::cmp_less(k, row.arity); ++k)
      operands.push_back(step.operands.at(k) == kernels::Program::number
                             ? s.draft.number(step.numbers.at(k), dtype)
                             : known[step.operands.at(k)]);
    if (row.domain == kernels::Domain::choice) operands[0] = s.draft.cast(operands[0], DType::boolean);
    const Name result = add_formula(s.draft, step.formula, dtype, operands);
    known.push_back(row.domain == kernels::Domain::comparison ? s.draft.cast(result, dtype) : result);
  }
  for (std::size_t i = 0; i < program.results.size(); ++i)
    s.give(s.draft.add("Expand",
                       {known[program.results[i]], s.draft.integers(composed(s.result(i).shape, order))}),
           order, i);
}

/// Handles the calls that need no node, and says whether this was one.
bool pass_through(const Site& s) {
  const Graph::Call& call = s.call;
  const auto output = [&](std::size_t i) -> Exported& {
    return s.values[static_cast<std::size_t>(call.outputs[i])];
  };
  if (call.action == Graph::Action::annotate) {
    for (std::size_t i = 0; i < call.outputs.size(); ++i)
      output(i) = s.exported(call.inputs.size() - call.outputs.size() + i);
    return true;
  }
  if (!s.has(0)) return false;
  Exported x = s.exported(0);
  if (x.name.empty() && !x.constant.defined()) s[0];  // Which says why it is missing.
  const bool same = call.action == Graph::Action::transfer || call.kernel.is<kernels::Copy>() ||
                    (call.kernel.is<detail::StopGradient>() &&
                     s.graph[call.outputs[0]].shift == s.graph[call.inputs[0]].shift &&
                     s.graph[call.outputs[0]].strides == s.graph[call.inputs[0]].strides) ||
                    call.kernel.is<kernels::Reshape>();
  if (call.kernel.is<kernels::Transpose>()) {
    const Dims& order = s.kernel<kernels::Transpose>().order;
    if (x.constant.defined()) x.constant = transpose(x.constant, order);
    if (!x.name.empty()) x.order = composed(x.order, order);
  } else if (call.kernel.is<kernels::Reshape>() && x.constant.defined()) {
    x.constant = reshape(x.constant, s.result().shape);
  } else if (!same || s.result().shape != s.shape()) {
    return false;
  }
  output(0) = x;
  return true;
}

void add_call(const Site& s) {
  const std::string_view name = s.call.kernel.type().name;
  for (const int output : s.call.outputs) {
    if (dtypes::complexes.contains(s.graph[output].spec.dtype)) s.unsupported("of complex numbers");
  }
  if (pass_through(s)) return;
  if (const auto formula = detail::formula_of(s.call.kernel.type())) return add_elementwise(s, *formula);
  if (s.call.kernel.is<kernels::Fused>()) return add_fused(s);
  for (const auto table : {array_exports(), layer_exports()}) {
    if (const auto row = std::ranges::find(table, name, &KernelExport::kernel); row != table.end())
      return row->add(s);
  }
  throw Unsupported{std::string(name)};
}

/// Renames what a node gives, and copies anything else.
void name_output(Draft& draft, const Name& value, const Name& name, bool shared) {
  if (shared ||
      std::ranges::none_of(draft.nodes, [&](const DraftNode& node) { return node.outputs[0] == value; }))
    return draft.nodes.push_back({"Identity", {value}, {name}, {}});
  for (DraftNode& node : draft.nodes) {
    std::ranges::replace(node.inputs, value, name);
    std::ranges::replace(node.outputs, value, name);
  }
}

}  // namespace

Dims Site::in_order(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Name Site::transposed(std::size_t i, const Dims& order) const {
  const Exported& x = exported(i);
  const int rank = shape(i).size();
  if (x.name.empty() && !x.constant.defined()) {
    const auto makes_it = [&](const Graph::Call& other) {
      return std::ranges::count(other.outputs, call.inputs[i]) > 0;
    };
    throw Unsupported{detail::join(
        {"a further result of ", std::ranges::find_if(graph.calls, makes_it)->kernel.type().name})};
  }
  if (rank < order.size() && (shape(i).product() == 1 || order == in_order(order.size())))
    return transposed(i, in_order(rank));
  const Shape aligned = Dims::filled(order.size() - rank, 1).concat(shape(i));
  if (x.constant.defined()) return draft.constant(transpose(reshape(x.constant, aligned), order), x.variable);
  Name whole = rank < order.size() ? draft.reshape((*this)[i], aligned) : x.name;
  const Dims total = rank < order.size() ? order : composed(x.order, order);
  if (total == in_order(total.size())) return whole;
  const DraftNode wanted{"Transpose", {whole}, {}, {{"perm", integers_of(total)}}};
  const auto made = std::ranges::find_if(draft.nodes, [&](const DraftNode& node) {
    return node.op == wanted.op && node.inputs == wanted.inputs && node.attributes == wanted.attributes;
  });
  return made != draft.nodes.end() ? made->outputs[0]
                                   : draft.add(wanted.op, wanted.inputs, wanted.attributes);
}

Dims Site::stored_order() const {
  const int rank = result().shape.size();
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (has(i) && !exported(i).name.empty() && shape(i).size() == rank)
      return detail::inverse_order(exported(i).order);
  }
  return in_order(rank);
}

void Site::give(const Name& name, const Dims& order, std::size_t i) const {
  values[static_cast<std::size_t>(call.outputs.at(i))] = {
      name, order.empty() ? in_order(result(i).shape.size()) : detail::inverse_order(order)};
}

void add_graph(Draft& draft, const Graph& graph, const std::vector<Name>& inputs,
               const std::vector<Name>& outputs, const std::map<std::uint64_t, Name>& names) {
  std::vector<Exported> values(graph.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Graph::Value& value = graph.values[i];
    if (i < inputs.size()) values[i] = {inputs[i], Site::in_order(value.spec.shape.size())};
    values[i].constant = value.variable.defined() ? value.variable.value() : value.constant;
    if (!value.variable.defined()) continue;
    const auto named = names.find(value.variable.id());
    values[i].variable = named != names.end()            ? named->second
                         : value.variable.name().empty() ? "weight"
                                                         : value.variable.name();
  }
  std::set<std::string> unsupported;
  const auto attempt = [&](const Graph::Call& call, const auto& f) {
    const Site site{draft, graph, call, values};
    try {
      f(site);
    } catch (const Unsupported& kernel) {
      unsupported.insert(kernel.what);
      for (std::size_t i = 0; i < call.outputs.size(); ++i) site.give("?", {}, i);
    }
  };
  for (const Graph::Call& call : graph.calls) attempt(call, add_call);
  std::vector<Name> results;
  for (const int value : graph.results) {
    attempt({kernels::Copy{}, Graph::Action::dispatch, {value}, {}},
            [&](const Site& s) { results.push_back(s[0]); });
  }
  std::string list;
  for (const std::string& name : unsupported) detail::add_to_list(list, name);
  if (!list.empty()) reject("ONNX cannot express ", list);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    name_output(draft, results[i], outputs[i], std::ranges::count(results, results[i]) > 1);
}

}  // namespace reel::io::onnx
