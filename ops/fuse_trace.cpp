// From the captured graph of a function to a kernels::Program.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include <reel/detail/graph.hpp>
#include <reel/kernels/cast.hpp>
#include <reel/kernels/create.hpp>
#include <reel/kernels/fused.hpp>
#include <reel/kernels/view.hpp>

#include "check.hpp"

namespace reel::detail {
namespace {

using kernels::Formula;
using kernels::Program;
using Step = Program::Step;

constexpr std::string_view fuse_op = "fuse";

/// The row that does to 0 and 1 as floats what `formula` does to bools.
Formula on_floats(Formula formula) {
  switch (formula) {
    case Formula::LogicalAnd:
    case Formula::BitwiseAnd:
      return Formula::Multiply;
    case Formula::LogicalOr:
    case Formula::BitwiseOr:
      return Formula::Maximum;
    case Formula::LogicalXor:
    case Formula::BitwiseXor:
      return Formula::NotEqual;
    case Formula::LogicalNot:
      return Formula::Equal;  // To 0, which an operand is that was not given.
    default:
      return formula;
  }
}

Step with_number(Formula formula, int value, double number) {
  return {formula, false, {value, Program::number, Program::number, Program::number}, {0, number}};
}

Step copy_of(int value) { return with_number(Formula::Multiply, value, 1); }

bool same(const Step& a, const Step& b) {
  const auto bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  return a.formula == b.formula && a.detached == b.detached && a.operands == b.operands &&
         std::ranges::equal(a.numbers, b.numbers, {}, bits, bits);
}

class Translator {
 public:
  explicit Translator(const Graph& graph) : graph_(graph), by_value_(graph.values.size(), Graph::absent) {
    for (int i = 0; i < graph.arguments; ++i) bind(i, add({.origin = Trace::Origin{.argument = i}}));
    for (const Graph::Call& call : graph.calls) translate(call);
  }

  void translate(const Graph::Call& call) {
    const int y = call.outputs[0];
    const TensorSpec& result = graph_[y].spec;
    const std::string_view name = call.kernel.type().name;
    if (call.kernel.is<StopGradient>()) {
      Step step = copy_of(node_of(call.inputs[0]));
      step.detached = true;
      return bind(y, compute(step));
    }
    if (const std::optional<Formula> formula = formula_of(call.kernel.type())) {
      const auto& kernel = call.kernel.as<kernels::Elementwise>();
      if (dtypes::indices.contains(kernel.dtype))
        fail(fuse_op, "`", name, "` computes with ", kernel.dtype,
             " here; only floats and bools can be fused");
      Step step{.formula = on_floats(*formula), .numbers = kernel.constants};
      for (std::size_t k = 0; k < call.inputs.size(); ++k) {
        if (call.inputs[k] != Graph::absent) step.operands[k] = node_of(call.inputs[k]);
      }
      return bind(y, compute(step));
    }
    if (call.kernel.is<kernels::Fill>() && dtypes::floats.contains(result.dtype)) {
      const double value = call.kernel.as<kernels::Fill>().value;
      return bind(y, compute({.formula = Formula::Multiply, .numbers = {value, 1}}));
    }
    if (call.kernel.is<kernels::Reshape>() && result.shape == graph_[call.inputs[0]].spec.shape)
      return bind(y, node_of(call.inputs[0]));
    if (!call.kernel.is<kernels::Cast>())
      fail(fuse_op, "`", name, "` is not an element-wise op; do it outside the fused function");
    const int x = call.inputs[0];
    if (result.dtype == DType::boolean)
      return bind(y, compute(with_number(Formula::NotEqual, node_of(x), 0)));
    if (graph_[x].spec.dtype != DType::boolean || !dtypes::floats.contains(result.dtype))
      fail(fuse_op, "a cast from ", graph_[x].spec.dtype, " to ", result.dtype,
           " cannot be fused; only floats of one dtype and bools can");
    bind(y, node_of(x));
  }

  /// The program of those nodes that the results depend on.
  Trace finish() {
    std::vector<int> roots;
    for (const int result : graph_.results) {
      const int node = node_of(result);
      const bool own = !at(node).origin && std::ranges::count(roots, node) == 0;
      roots.push_back(own ? node : add({.step = copy_of(node)}));
      at(roots.back()).live = true;
    }
    for (std::size_t i = nodes_.size(); i-- > 0;) {
      for (const int operand : nodes_[i].step.operands) {
        if (nodes_[i].live && operand != Program::number) at(operand).live = true;
      }
    }

    const auto program = std::make_shared<Program>();
    Trace trace{program, {}};
    for (Node& node : nodes_) {
      if (!node.live || !node.origin) continue;
      node.value = program->inputs++;
      trace.origins.push_back(*node.origin);
    }
    for (Node& node : nodes_) {
      if (!node.live || node.origin) continue;
      node.value = program->inputs + static_cast<int>(program->steps.size());
      for (int& operand : program->steps.emplace_back(node.step).operands) {
        if (operand != Program::number) operand = at(operand).value;
      }
    }
    for (const int root : roots) program->results.push_back(at(root).value);
    program->assign_slots();
    return trace;
  }

 private:
  /// An input, or else a step whose operands are nodes.
  struct Node {
    std::optional<Trace::Origin> origin{};
    Step step{};
    bool live = false;
    int value = 0;
  };

  Node& at(int node) { return nodes_[static_cast<std::size_t>(node)]; }

  int add(Node node) {
    nodes_.push_back(std::move(node));
    return static_cast<int>(nodes_.size()) - 1;
  }

  /// What has been computed before is not computed again.
  int compute(const Step& step) {
    const auto found =
        std::ranges::find_if(nodes_, [&](const Node& n) { return !n.origin && same(n.step, step); });
    return found != nodes_.end() ? static_cast<int>(found - nodes_.begin()) : add({.step = step});
  }

  void bind(int value, int node) { by_value_[static_cast<std::size_t>(value)] = node; }

  /// A value that is neither an argument nor computed here is a variable, or a tensor that the function
  /// holds.
  int node_of(int value) {
    int& node = by_value_[static_cast<std::size_t>(value)];
    if (node != Graph::absent) return node;
    const Graph::Value& held = graph_[value];
    if (held.constant.defined())
      check_dtype(fuse_op, "a tensor that the function uses", held.constant,
                  dtypes::floats | DTypeSet{DType::boolean});
    return node = add({.origin = Trace::Origin{.variable = held.variable, .tensor = held.constant}});
  }

  const Graph& graph_;
  std::vector<Node> nodes_;
  std::vector<int> by_value_;
};

}  // namespace

Trace translate(const Graph& graph) { return Translator(graph).finish(); }

Trace trace(std::span<const Tensor> arguments, const std::function<std::vector<Tensor>()>& f) {
  return translate(capture({.op = fuse_op, .freezes_effects = true}, arguments, f));
}

}  // namespace reel::detail

namespace reel {

void kernels::Program::assign_slots() {
  std::vector<std::size_t> last_use(static_cast<std::size_t>(inputs) + steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const int operand : steps[i].operands) {
      if (operand != number) last_use[static_cast<std::size_t>(operand)] = i;
    }
  }
  for (const int result : results) last_use[static_cast<std::size_t>(result)] = steps.size();
  std::vector<std::size_t> busy_until(last_use.begin(), last_use.begin() + inputs);
  for (int i = 0; i < inputs; ++i) slots.push_back(i);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    auto slot = std::ranges::find_if(busy_until, [&](std::size_t until) { return until < i; });
    if (slot == busy_until.end()) slot = busy_until.emplace(slot);
    *slot = last_use[slots.size()];
    slots.push_back(static_cast<int>(slot - busy_until.begin()));
  }
  slot_count = static_cast<int>(busy_until.size());
}

}  // namespace reel
