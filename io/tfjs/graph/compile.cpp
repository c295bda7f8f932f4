// Turns a GraphDef into a program. Sizes and axes are tensors in a graph, and reading one from a GPU would
// wait for it. So whatever is read on the host, and follows from shapes and constants alone, is computed
// there. A node that both sides need runs on both.

#include <algorithm>
#include <map>

#include <reel/default_device.hpp>

#include "op.hpp"

namespace reel::io::tfjs {
namespace {

bool is_control_flow(std::string_view op) {
  constexpr std::string_view whole =
      " Switch Merge Enter Exit NextIteration LoopCond If StatelessIf While "
      "StatelessWhile Case StatelessCase PartitionedCall StatefulPartitionedCall ";
  return whole.find(" " + std::string(op) + " ") != std::string_view::npos || op.starts_with("TensorArray") ||
         op.find("TensorList") != std::string_view::npos;
}

struct Vertex {
  Field field;
  std::string_view name{};
  std::string_view op{};
  bool has_consumer = false;
  /// Its position among the model's inputs.
  std::optional<std::size_t> argument{};
  WeightId weight = WeightId::none;
  Function function{};
  std::string letters{};
  /// Whether it depends on the elements of an input, or on chance.
  bool varies = false;
  bool on_host = false;
  bool on_device = false;
  /// The uses, as letters, to which it or a constant function of it is put.
  bool learned = false;
  bool learned_if_vector = false;
  bool statistic = false;
  std::size_t host_step = 0;
  std::size_t device_step = 0;

  std::string label() const { return detail::join({"node '", name, "' (", op, ")"}); }
};

class Compiler {
 public:
  explicit Compiler(Definition& model) : model_(model), document_(&model.document, "the model") {}

  void compile(const std::vector<std::string>& wanted) {
    read_nodes();
    const Field signature = document_["userDefinedMetadata"]["signature"].otherwise(document_["signature"]);
    find_inputs(signature["inputs"].members());
    const std::vector<Port> outputs = find_outputs(signature["outputs"].members(), wanted);
    const Order order = sort_nodes(inputs_, outputs.empty() ? everything() : outputs);
    for (const std::size_t node : order.nodes) attempt(nodes_[node], [&] { prepare(node); });
    // Loops are cycles too, and have a better name.
    check_supported(unsupported_);
    if (order.cycle) reject("the graph has a cycle through node '", nodes_[*order.cycle].name, "'");
    if (outputs.empty()) reject("the graph has no outputs");

    for (const Port& output : outputs) nodes_[output.step].on_device = true;
    for (std::size_t i = order.nodes.size(); i-- > 0;) place_inputs(order.nodes[i]);
    for (const std::size_t node : order.nodes) emit(node);
    std::vector<Port> results;
    results.reserve(outputs.size());
    for (const Port& output : outputs) results.push_back(locate(output, false));
    model_.program.finish(results);
  }

 private:
  template <class F>
  void attempt(const Vertex& node, const F& f) {
    try {
      within(node.label(), f);
    } catch (const Unsupported& unsupported) {
      unsupported_.insert(unsupported.what);
    }
  }

  Port resolve(std::string_view reference) const {
    const auto [name, index] = split_index(reference);
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) reject("the graph has no node '", name, "'");
    return {found->second, index};
  }

  void read_nodes() {
    for (const Field& field : document_["modelTopology"]["node"].items()) {
      within("a node", [&] { nodes_.push_back({field, field["name"].text(), field["op"].text()}); });
      if (!numbers_.emplace(nodes_.back().name, nodes_.size() - 1).second)
        reject("two nodes are named '", nodes_.back().name, "'");
    }
    inputs_.resize(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      within(nodes_[i].label(), [&] {
        for (const Field& input : nodes_[i].field["input"].items()) {
          // "^node" only orders side effects, and no supported op has any.
          const std::string_view reference = input.text();
          const bool control = reference.starts_with('^');
          const Port source = resolve(reference.substr(control ? 1 : 0));
          nodes_[source.step].has_consumer = true;
          if (!control) inputs_[i].push_back(source);
        }
      });
    }
    for (std::size_t i = 0; i < model_.weights.size(); ++i) {
      const auto found = numbers_.find(model_.weights[i].name);
      if (found != numbers_.end() && nodes_[found->second].op == "Const")
        nodes_[found->second].weight = static_cast<WeightId>(i);
    }
  }

  void add_input(std::size_t number) {
    Vertex& node = nodes_[number];
    if (node.argument) return;
    node.argument = model_.inputs.size();
    node.varies = true;
    inputs_[number].clear();
    attempt(node, [&] {
      const Node attributes(node.field);
      model_.inputs.push_back({std::string(node.name), attributes.shape("shape"),
                               attributes.dtype("dtype", attributes.dtype("T"))});
    });
  }

  void find_inputs(const std::vector<Field>& signature) {
    // A signature may also list the variables that the converter made constant or removed.
    for (const Field& entry : signature) {
      const std::string reference = entry["name"].text(entry.name());
      const auto found = numbers_.find(split_index(reference).first);
      if (found != numbers_.end() && nodes_[found->second].op != "Const") add_input(found->second);
    }
    if (!signature.empty()) return;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].op == "Placeholder") add_input(i);
    }
  }

  std::vector<Port> find_outputs(const std::vector<Field>& signature,
                                 const std::vector<std::string>& wanted) {
    std::vector<Port> outputs;
    const auto add = [&](std::string_view name, std::string_view reference) {
      outputs.push_back(resolve(reference));
      model_.outputs.emplace_back(name.ends_with(":0") ? split_index(name).first : name);
    };
    for (const std::string& name : wanted) {
      const auto entry = std::ranges::find(signature, name, &Field::name);
      add(name, entry != signature.end() ? (*entry)["name"].text(name) : name);
    }
    if (!wanted.empty()) return outputs;
    for (const Field& entry : signature) add(entry.name(), entry["name"].text(entry.name()));
    if (!signature.empty()) return outputs;
    for (const Vertex& node : nodes_) {
      if (!node.has_consumer && node.op != "NoOp" && node.op != "Assert") add(node.name, node.name);
    }
    return outputs;
  }

  std::vector<Port> everything() const {
    std::vector<Port> all(nodes_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i].step = i;
    return all;
  }

  Weight& weight_of(const Vertex& node) { return model_.weights[static_cast<std::size_t>(node.weight)]; }

  /// Reads a node's attributes, after those of its inputs.
  void prepare(std::size_t number) {
    Vertex& node = nodes_[number];
    if (node.op == "Placeholder") add_input(number);
    if (node.argument) return;
    const std::vector<Port>& inputs = inputs_[number];
    if (node.op == "Const") {
      node.letters = spell_out("", inputs.size());
      if (node.weight == WeightId::none) reject("the weights lack its value");
      if (weight_of(node).strings) throw Unsupported{"DT_STRING"};
      return;
    }
    const Op* op = find_op(node.op);
    if (op == nullptr)
      throw Unsupported{std::string(node.op) + (is_control_flow(node.op) ? " (control flow)" : "")};
    node.letters = spell_out(op->inputs, inputs.size());
    node.function = op->function_for(Node(node.field));
    node.varies = op->inputs.starts_with('!');
    for (std::size_t i = 0; i < inputs.size(); ++i)
      node.varies |= node.letters[i] != 'm' && nodes_[inputs[i].step].varies;
  }

  /// Whether a node, run on the host or not, takes its input `i` from the host.
  bool reads_host(std::size_t number, std::size_t i, bool on_host) const {
    const char letter = nodes_[number].letters[i];
    return letter != 'm' && (on_host || letter == 'h') && !nodes_[inputs_[number][i].step].varies;
  }

  /// Tells a node's inputs where they are needed and for what, after all of its consumers have told it.
  void place_inputs(std::size_t number) {
    const Vertex& node = nodes_[number];
    for (std::size_t i = 0; i < inputs_[number].size(); ++i) {
      Vertex& input = nodes_[inputs_[number][i].step];
      if (node.on_host) (reads_host(number, i, true) ? input.on_host : input.on_device) = true;
      if (node.on_device) (reads_host(number, i, false) ? input.on_host : input.on_device) = true;
      const char letter = node.letters[i];
      if (letter == 'h' || letter == 'm') continue;
      input.learned |= letter == 'w' || (!node.varies && node.learned);
      input.learned_if_vector |= letter == 'v' || (!node.varies && node.learned_if_vector);
      input.statistic |= letter == 's' || (!node.varies && node.statistic);
    }
  }

  Port locate(const Port& source, bool on_host) const {
    const Vertex& node = nodes_[source.step];
    if (node.argument && source.index > 0) reject(node.label(), ": it has no result ", source.index);
    if (node.argument) return {Port::arguments, *node.argument};
    return {on_host ? node.host_step : node.device_step, source.index};
  }

  /// A graph does not say which constants were variables, so their use has to tell.
  static Role role_of(const Vertex& node, const Tensor& value) {
    if (value.dtype() != DType::float32 || node.on_host || node.statistic) return Role::buffer;
    const bool learned = node.learned ? value.rank() > 0 : node.learned_if_vector && value.rank() == 1;
    return learned ? Role::trained : Role::frozen;
  }

  Function function_of(const Vertex& node, bool on_host) {
    if (node.weight == WeightId::none) {
      if (!on_host) return node.function;
      return [function = node.function](Call& call) {
        const DeviceScope scope(cpu());
        return function(call);
      };
    }
    Weight& weight = weight_of(node);
    if (on_host) return [value = weight.value](Call& /*call*/) { return Tensors{value}; };
    weight.role = role_of(node, weight.value);
    return [id = node.weight](Call& call) { return Tensors{call.weight(id)}; };
  }

  void emit(std::size_t number) {
    Vertex& node = nodes_[number];
    for (const bool on_host : {true, false}) {
      if (node.argument || !(on_host ? node.on_host : node.on_device)) continue;
      std::vector<Port> sources = inputs_[number];
      for (std::size_t i = 0; i < sources.size(); ++i)
        sources[i] = locate(sources[i], reads_host(number, i, on_host));
      (on_host ? node.host_step : node.device_step) =
          model_.program.add(node.label(), function_of(node, on_host), sources);
    }
  }

  Definition& model_;
  Field document_;
  std::vector<Vertex> nodes_;
  std::vector<std::vector<Port>> inputs_;
  std::map<std::string_view, std::size_t> numbers_;
  std::set<std::string> unsupported_;
};

}  // namespace

void compile_graph(Definition& model, const std::vector<std::string>& outputs) {
  Compiler(model).compile(outputs);
}

}  // namespace reel::io::tfjs
